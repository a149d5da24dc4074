package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/refresher"
	"github.com/signedin/signedin/session"
)

// The routes in this file lend a session, or use it for the caller.

// lending is what the server keeps for a site between requests.
type lending struct {
	keeper    *refresher.Keeper
	transport *transport.Transport
	encoded   atomic.Pointer[encoded]
	chat      atomic.Pointer[chat]
	guard     proxy.Guard
	proxied   [5]atomic.Int64 // by the first digit of the status
}

func (s *Server) lending(name string) (*lending, error) {
	k, err := s.Sites.Keeper(name)
	if err != nil {
		return nil, err
	}
	if l, ok := s.lent.Load(name); ok && l.(*lending).keeper == k {
		return l.(*lending), nil
	}
	l := &lending{keeper: k, transport: transport.New(k, connections{k})}
	l.guard.Keeper = k
	l.transport.Outlast = true
	if first, raced := s.lent.LoadOrStore(name, l); raced && first.(*lending).keeper == k {
		return first.(*lending), nil
	}
	s.lent.Store(name, l)
	return l, nil
}

// connections reaches a site with the certificates that its file now trusts.
type connections struct{ keeper *refresher.Keeper }

func (c connections) RoundTrip(req *http.Request) (*http.Response, error) {
	return upstream.Trusting(c.keeper.Site().Roots).RoundTrip(req)
}

// encoded holds a session's answers, made once, so a read costs the same
// however many cookies there are.
type encoded struct {
	of             *session.Session
	until          time.Time // when the first of its cookies expires
	etag           string
	token, session func() []byte
}

func (l *lending) encode(s *session.Session) *encoded {
	now := time.Now().Round(0)
	if e := l.encoded.Load(); e != nil && e.of == s && now.Before(e.until) {
		return e
	}
	live := *s
	live.Jar = s.Jar.Unexpired(now)
	e := &encoded{of: s, until: now.Add(24 * time.Hour), etag: strconv.Quote(rand.Text())}
	for _, c := range live.Jar.Cookies() {
		if !c.Expires.IsZero() && c.Expires.Before(e.until) {
			e.until = c.Expires
		}
	}
	e.session = sync.OnceValue(func() []byte { return marshal(api.Reveal(&live)) })
	e.token = sync.OnceValue(func() []byte {
		t, _ := selection{}.token(s, now) // only a named address or cookie can fail
		return marshal(t)
	})
	l.encoded.Store(e)
	return e
}

func marshal[T api.Token | api.Session](v T) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // cannot fail for cookies that passed Validate
	return b.Bytes()
}

func writeSecret(w http.ResponseWriter, contentType string, body []byte) error {
	h := w.Header()
	h["Content-Type"] = []string{contentType}
	h["Cache-Control"] = []string{"no-store"}
	h["Content-Length"] = []string{strconv.Itoa(len(body))}
	_, _ = w.Write(body) // the caller has gone
	return nil
}

// borrow gets the session as ask and the query say.
func (s *Server) borrow(r request, ask refresher.Ask) (*encoded, error) {
	l, err := s.lending(r.name)
	if err != nil {
		return nil, err
	}
	timeout := session.DefaultWait
	if r.URL.RawQuery != "" {
		q := r.URL.Query()
		if timeout, err = duration(q, "timeout", timeout); err != nil {
			return nil, err
		}
		if ask.MinValid, err = duration(q, "min_valid", 0); err != nil {
			return nil, err
		}
	}
	if cached := l.keeper.Cached(); cached != nil && ask == (refresher.Ask{}) {
		return l.encode(cached), nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	got, err := l.keeper.Get(ctx, ask)
	if err != nil {
		return nil, err
	}
	return l.encode(got), s.checkBinding(r.grant)
}

func duration(q url.Values, key string, otherwise time.Duration) (time.Duration, error) {
	if !q.Has(key) {
		return otherwise, nil
	}
	d, err := time.ParseDuration(q.Get(key))
	if err != nil || d < 0 {
		return 0, session.Errorf(session.ErrBadRequest, "%s must be a duration such as 30s or 2h", key)
	}
	return d, nil
}

func (s *Server) token(w http.ResponseWriter, r request) error {
	return s.writeToken(w, r, refresher.Ask{})
}

func (s *Server) refresh(w http.ResponseWriter, r request) error {
	body, err := decode[api.Refresh](w, r)
	if err != nil {
		return err
	}
	if body.Resume && r.grant != nil {
		return session.Errorf(session.ErrForbidden, "no grant can resume a site")
	}
	ask := refresher.Ask{Check: refresher.CheckOrFail, Revision: body.Revision, Resume: body.Resume}
	if body.Doubt {
		ask.Check = refresher.CheckIfCheap
	}
	return s.writeToken(w, r, ask)
}

func (s *Server) writeToken(w http.ResponseWriter, r request, ask refresher.Ask) error {
	e, err := s.borrow(r, ask)
	if err != nil {
		return err
	}
	want, asText := selectionOf(r.URL), r.Header.Get("Accept") == "text/plain"
	t := api.Token{Token: e.of.Token.Reveal()}
	if want != (selection{}) {
		if t, err = want.token(e.of, time.Now()); err != nil {
			return aboutSite(r.name, err)
		}
	}
	switch {
	case asText:
		return writeTokenText(w, r, t)
	case want != selection{}:
		return writeSecret(w, "application/json", marshal(t))
	}
	return writeSecret(w, "application/json", e.token())
}

func (s *Server) export(w http.ResponseWriter, r request) error {
	format, want := r.URL.Query().Get("format"), selectionOf(r.URL)
	if err := want.checkExport(format); err != nil {
		return err
	}
	e, err := s.borrow(r, refresher.Ask{})
	switch {
	case err != nil:
		return err
	case format != "":
		data, err := want.export(format, e.of, time.Now())
		if err != nil {
			return aboutSite(r.name, err)
		}
		return writeSecret(w, "text/plain", data)
	case r.Header.Get("If-None-Match") == e.etag:
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	w.Header().Set("Etag", e.etag)
	return writeSecret(w, "application/json", e.session())
}

package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/lend/blank"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Limited is one request of a caller that must not get the session itself.
type Limited struct {
	Limits limit.Limits
	Guard  *Guard
	// Recheck is called after each wait, in which the site or its account may have changed.
	Recheck func() error

	session *session.Session // as it was when the request was admitted
	secrets blank.Secrets    // of that session
	window  *window          // set if the caller asked for a range
}

// admit returns an error unless r may go to the site.
func (l *Limited) admit(t *Target, r *http.Request) error {
	asked := limit.Request{Request: r, Origin: t.origin, AtHome: t.isAtHome(), Path: t.Path}
	if err := l.Limits.Allow(asked); err != nil {
		return err
	}
	closed := l.Guard.closedRoutes()
	if err := closed.Allow(asked); err != nil {
		return err
	}
	s, err := l.Guard.Keeper.Session(r.Context())
	if err != nil {
		return err
	}
	if !s.Covers(t.origin) {
		return session.Errorf(session.ErrUnavailable, "%s: the site file changed while the request waited", t.Site.Name)
	}
	// The sign-in that this request waited for may have shown more routes.
	if latest := l.Guard.closedRoutes(); latest != closed {
		if err := latest.Allow(asked); err != nil {
			return err
		}
	}
	l.session, l.secrets = s, l.Guard.secretsOf(s)
	return l.Recheck()
}

// cleanRequest leaves the caller no say in who the request is from, where it is
// routed, or whether its answer can be searched for secrets.
func (l *Limited) cleanRequest(out *http.Request) {
	for name := range out.Header {
		// Many servers take an underscore for a hyphen.
		usual := http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
		isSessions := func(h session.Header) bool {
			return strings.EqualFold(strings.ReplaceAll(h.Name, "_", "-"), usual) && transport.Belongs(h, out)
		}
		isRangeInDisguise := usual == "Request-Range" || usual == "X-Range"
		isReserved := name != "Accept" && slices.ContainsFunc(l.session.Headers, isSessions)
		if steers(usual) || isRangeInDisguise || isReserved {
			delete(out.Header, name)
		}
	}
	out.Header["Accept-Encoding"] = []string{"identity"}
	l.window = widenRange(out.Header, int64(l.secrets.Longest()))
}

// steers reports whether some server takes the caller, the method or the address from a header of that name.
func steers(name string) bool {
	switch name {
	case "Authorization", "Proxy-Authorization", "X-Rewrite-Url", "X-Host", "Remote-User", "X-Remote-User":
		return true
	}
	if strings.HasPrefix(name, "X-Forwarded-") || strings.HasPrefix(name, "X-Original-") {
		return true
	}
	return strings.Contains(name, "Method") && limit.OverridesMethod(name)
}

// cleanResponse blanks the session's secrets in resp. The messages of a WebSocket pass as they are.
func (l *Limited) cleanResponse(resp *http.Response) error {
	if err := l.Recheck(); err != nil {
		return err
	}
	secrets := l.secretsFor(resp.Request)
	secrets.Header(resp.Header)
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	body := &blanked{Closer: resp.Body, resp: resp, secrets: secrets}
	plain, err := decoded(resp)
	if err != nil {
		return session.Errorf(session.ErrUpstream, "%s: %v", l.Guard.Keeper.Site().Name, err)
	}
	body.text = secrets.Reader(plain)
	if l.window != nil && resp.StatusCode == http.StatusPartialContent {
		body.text, err = l.window.narrow(resp, body.text)
	}
	resp.Body = body
	return err
}

// secretsFor returns the secrets that the answer to sent may hold.
func (l *Limited) secretsFor(sent *http.Request) blank.Secrets {
	latest := l.Guard.Keeper.Latest(context.Background())
	if latest != nil && latest != l.session {
		names := l.Guard.names()
		return blank.Of(names, l.session, latest).WithSent(sent, latest, names)
	}
	isFetchedSecret := func(h session.Header) bool { return h.From.IsFetched() && site.Authorizes(h) }
	if slices.ContainsFunc(l.session.Headers, isFetchedSecret) {
		return l.secrets.WithSent(sent, l.session, l.Guard.names())
	}
	return l.secrets
}

// decoded returns the body of an answer that may be compressed, though the site was asked not to.
func decoded(resp *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(resp.Header["Content-Encoding"], ","))
	isOnlyAHead := resp.Request.Method == http.MethodHead || resp.StatusCode == http.StatusNotModified
	hasNoBody := isOnlyAHead || resp.ContentLength == 0
	if encoding == "" || encoding == "identity" || hasNoBody {
		return resp.Body, nil
	}
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
	resp.Header.Del("Content-Encoding")
	switch {
	case resp.StatusCode == http.StatusPartialContent:
	case encoding == "gzip", encoding == "x-gzip":
		return gzip.NewReader(resp.Body)
	case encoding == "deflate":
		return zlib.NewReader(resp.Body)
	}
	return nil, session.Errorf(session.ErrUpstream,
		"the site compressed its answer though asked not to, in a way that cannot be searched for secrets")
}

// blanked is the body of an answer to a limited caller.
type blanked struct {
	io.Closer
	text    io.Reader
	resp    *http.Response
	secrets blank.Secrets
}

func (b *blanked) Read(p []byte) (int, error) { return b.text.Read(p) }

// Close blanks the trailers, which are known by now and are sent next.
func (b *blanked) Close() error {
	err := b.Closer.Close()
	b.secrets.Header(b.resp.Trailer)
	return err
}

package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/lend/audit"
	"github.com/signedin/signedin/internal/lend/proxy"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// audited records a use when its answer begins, so that a stream shows while it is still open.
type audited struct {
	http.ResponseWriter
	log *audit.Log
	use api.Use

	// These are set once a request is given to the proxy.
	target *proxy.Target
	guard  *proxy.Guard
}

// audit returns w, made to record r if its route lends something.
func (s *Server) audit(w http.ResponseWriter, rt *route, r *request) http.ResponseWriter {
	if rt.lends == "" {
		return w
	}
	use := api.Use{Site: r.name, Kind: rt.lends, Method: r.Method, Path: cmp.Or(r.rest, "/")}
	if rt.lends != lendsRequest {
		use.Path = spelledPath(r.Request)
	}
	if r.grant != nil {
		use.Grant = r.grant.Name
	} else {
		use.Process = connectionOf(r.Request).process()
	}
	r.audited = &audited{ResponseWriter: w, log: s.Audit, use: use}
	return r.audited
}

func (a *audited) record(status int) {
	if a.use.Status != 0 {
		return
	}
	a.use.Status = status
	if code := a.Header()[api.ErrorHeader]; code != nil {
		a.use.Error = code[0]
	}
	if a.target != nil {
		a.use.Path = a.guard.Blank(context.Background(), a.target.Address())
	}
	a.use.Path = withoutSecrets(a.use.Path)
	a.log.Record(a.use)
}

// withoutSecrets cuts a path where a session id or a grant's key may begin.
func withoutSecrets(path string) string {
	for _, start := range [...]string{";", "#", site.GrantPrefix} {
		path, _, _ = strings.Cut(path, start)
	}
	return path
}

func (a *audited) WriteHeader(status int) {
	if status >= http.StatusOK {
		a.record(status)
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *audited) Write(p []byte) (int, error) {
	a.record(http.StatusOK)
	return a.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls to flush.
func (a *audited) FlushError() error {
	a.record(http.StatusOK)
	return http.NewResponseController(a.ResponseWriter).Flush()
}

// Hijack is how the proxy begins a WebSocket.
func (a *audited) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	a.record(http.StatusSwitchingProtocols)
	return http.NewResponseController(a.ResponseWriter).Hijack()
}

func (a *audited) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// readAudit answers with a JSON array that has an entry on each line. It may be long, so it is streamed.
func (s *Server) readAudit(w http.ResponseWriter, r request) error {
	query := r.URL.Query()
	since, sinceErr := instant(query, "since")
	until, untilErr := instant(query, "until")
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return err
	}
	filter := audit.Filter{Site: query.Get("site"), Grant: query.Get("grant"), Since: since, Until: until}

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	out, count := bufio.NewWriter(w), 0
	_ = out.WriteByte('[') // out keeps its first error.
	err := s.Audit.Read(filter, func(entry api.AuditEntry) error {
		if count > 0 {
			_ = out.WriteByte(',')
		}
		count++
		line, _ := json.Marshal(entry) // This type always encodes.
		_ = out.WriteByte('\n')
		_, err := out.Write(line)
		return err
	})
	if err != nil && count == 0 {
		return session.Errorf(session.ErrInternal, "cannot read the audit log: %v", err)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // A part must not be taken for the whole.
	}
	_, _ = out.WriteString("\n]\n")
	_ = out.Flush() // The caller has gone.
	return nil
}

func instant(query url.Values, key string) (time.Time, error) {
	if query.Get(key) == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, query.Get(key))
	if err != nil {
		return time.Time{}, session.Errorf(session.ErrBadRequest, "%s must be a time such as 2027-01-31T09:00:00Z", key)
	}
	return t, nil
}

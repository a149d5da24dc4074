package server

import (
	"net/http"
	"net/url"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/session"
)

// selection is the part of a session that a query asks for.
type selection struct {
	target string // the path or URL to give cookies for; empty for one where the session works
	cookie string // the name of the cookie to give as the token; empty for the session's own token
}

func selectionOf(u *url.URL) selection {
	if u.RawQuery == "" {
		return selection{}
	}
	q := u.Query()
	return selection{target: q.Get("for"), cookie: q.Get("cookie")}
}

// token answers the token route from s.
func (want selection) token(s *session.Session, now time.Time) (api.Token, error) {
	u, sent, err := cookiefile.Sent(s, want.target, now)
	if err != nil {
		return api.Token{}, err
	}
	t := api.Token{Token: s.Token.Reveal(), Cookie: sent.Header(u, now), Revision: s.Revision}
	if !s.ExpiresAt.IsZero() {
		t.ExpiresAt = new(s.ExpiresAt.UTC())
	}
	if want.cookie == "" {
		return t, nil
	}
	c, found := sent.Get(want.cookie)
	if !found && want.target == "" {
		c, found = s.Jar.Unexpired(now).Get(want.cookie)
	}
	if !found || c.Value == "" {
		return api.Token{}, want.errNoCookie()
	}
	t.Token = c.Value
	return t, nil
}

func (want selection) errNoCookie() error {
	where := ""
	if want.target != "" {
		where = " for that address"
	}
	return session.Errorf(session.ErrNotFound, "the session has no value in a cookie named %q%s", want.cookie, where).
		WithHint("names are case-sensitive, and the json format of export lists them")
}

// export returns s in one of cookiefile's formats.
func (want selection) export(format string, s *session.Session, now time.Time) ([]byte, error) {
	if want.target == "" {
		return cookiefile.Export(format, s, now)
	}
	header, err := cookiefile.Header(s, want.target, now)
	return []byte(header + "\n"), err
}

// checkExport refuses a query that no session could answer, so that it costs no wait.
func (want selection) checkExport(format string) error {
	if want.target != "" && format != "header" {
		return session.Errorf(session.ErrBadRequest, `"for" goes only with the header format`)
	}
	if format == "" {
		return nil
	}
	return cookiefile.CheckFormat(format)
}

// writeTokenText answers with the token alone. A refresh has done its work even
// where there is no single token, and then answers with nothing.
func writeTokenText(w http.ResponseWriter, r request, t api.Token) error {
	token, err := t.Value(r.name)
	switch {
	case err == nil:
		return writeSecret(w, "text/plain", []byte(token+"\n"))
	case r.Method == http.MethodPost:
		return writeSecret(w, "text/plain", nil)
	}
	return err
}

// aboutSite puts the site's name in front of an error's message.
func aboutSite(name string, err error) error {
	e := *session.AsError(err, session.ErrInternal)
	e.Message = name + ": " + e.Message
	return &e
}

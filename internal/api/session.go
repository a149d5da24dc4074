package api

import (
	"errors"
	"net/url"
	"time"

	"github.com/signedin/signedin/session"
)

// Session is a session.Session with its secrets in the open.
type Session struct {
	URL       string                `json:"url"`
	Origins   []string              `json:"origins,omitempty"`
	LoginURL  string                `json:"login_url,omitempty"`
	Token     string                `json:"token,omitempty"`
	Revision  session.Revision      `json:"revision,omitempty"`
	ExpiresAt time.Time             `json:"expires_at,omitzero"`
	Cookies   []session.PlainCookie `json:"cookies"`
	Storage   []session.PlainItem   `json:"storage,omitempty"`

	Carriers  []session.Place    `json:"carriers,omitempty"`
	Headers   []session.Header   `json:"headers,omitempty"`
	UserAgent string             `json:"user_agent,omitempty"`
	TakeTurns bool               `json:"take_turns,omitempty"`
	Ended     []session.Revision `json:"ended,omitempty"`

	FormInPlace bool `json:"form_in_place,omitempty"`
}

// Reveal returns s in a form that can be encoded.
func Reveal(s *session.Session) Session {
	wire := Session{
		URL: s.URL.String(), Origins: formatURLs(s.Origins), Token: s.Token.Reveal(),
		Revision: s.Revision, ExpiresAt: s.ExpiresAt.UTC(), Cookies: s.Jar.Reveal(), Storage: s.Storage.Reveal(),
		Carriers: s.Carriers, Headers: s.Headers, UserAgent: s.UserAgent, TakeTurns: s.TakeTurns, Ended: s.Ended,
		FormInPlace: s.FormInPlace,
	}
	if s.LoginURL != nil {
		wire.LoginURL = s.LoginURL.String()
	}
	return wire
}

// Decode undoes Reveal.
func (wire Session) Decode() (*session.Session, error) {
	s := &session.Session{
		Token: session.NewSecret(wire.Token), Revision: wire.Revision, ExpiresAt: wire.ExpiresAt,
		Carriers: wire.Carriers, Headers: wire.Headers, UserAgent: wire.UserAgent, TakeTurns: wire.TakeTurns, Ended: wire.Ended,
		FormInPlace: wire.FormInPlace,
	}
	var errs [5]error
	s.URL, errs[0] = url.Parse(wire.URL)
	s.Origins, errs[1] = parseURLs(wire.Origins)
	s.LoginURL, errs[2] = parseOptionalURL(wire.LoginURL)
	s.Jar, errs[3] = session.JarOf(wire.Cookies)
	s.Storage, errs[4] = session.StorageOf(wire.Storage)
	return s, errors.Join(errs[:]...)
}

func formatURLs(urls []*url.URL) []string {
	var texts []string
	for _, u := range urls {
		texts = append(texts, u.String())
	}
	return texts
}

func parseURLs(texts []string) ([]*url.URL, error) {
	var urls []*url.URL
	for _, text := range texts {
		u, err := url.Parse(text)
		if err != nil {
			return nil, err
		}
		urls = append(urls, u)
	}
	return urls, nil
}

func parseOptionalURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	return url.Parse(text)
}

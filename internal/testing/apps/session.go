package apps

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
)

// Session is the credentials of a request, as the app received them.
type Session struct {
	header    http.Header
	deletions int // how often the app had deleted its stateless cookie before then
}

// LastSession returns the session that the private route last showed its member's text to.
func (a *App) LastSession() Session { return a.traffic.snapshot().session }

// Ended reports whether the app no longer takes a session, by sending it again. An app with a StatelessCookie takes a
// copy of it for ever, so there a session has also ended once the app has told its holder to delete the cookie.
func (a *App) Ended(s Session) (bool, error) {
	if a.traffic.snapshot().deletions > s.deletions {
		return true, nil
	}
	method := http.MethodGet
	if a.PrivateBody != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequest(method, a.server.tap.backend.String()+a.Private, strings.NewReader(a.PrivateBody))
	if err != nil {
		return false, err
	}
	req.Host = strings.TrimPrefix(a.Origin, "http://")
	maps.Copy(req.Header, s.header)
	resp, err := direct.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return false, err
	}
	return !strings.Contains(string(body), a.MemberText), nil
}

// direct goes past the tap, so that what it sends is not counted.
var direct = &http.Client{
	Transport:     transport,
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

package cookiefile

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/session"
)

var (
	// credentialEndings end a word in the name of a header that can carry a session.
	credentialEndings = []string{
		"auth", "authorization", "authentication", "token", "jwt", "apikey", "session", "sessionid", "secret",
	}
	// otherPurposes mark a header that has such a word and is no session: it is
	// for a proxy, or is a CSRF token, which is worked out afresh for each request.
	otherPurposes = []string{"proxy", "csrf", "xsrf", "forgery", "verification"}
)

// isCredentialHeader judges by the name alone. Keeping one too many does no
// harm, since the daemon learns from the site which values carry the session.
func isCredentialHeader(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	if slices.ContainsFunc(otherPurposes, func(mark string) bool { return strings.Contains(name, mark) }) {
		return false
	}
	if strings.HasSuffix(name, "api-key") || strings.HasSuffix(name, "access-key") {
		return true
	}
	words := name + "-"
	return slices.ContainsFunc(credentialEndings, func(end string) bool { return strings.Contains(words, end+"-") })
}

// addCredential keeps the whole value of a header that was sent to u.
func (col *collector) addCredential(h header, u *url.URL) {
	value := strings.Trim(h.Value, " \t")
	scheme, token, _ := strings.Cut(strings.ToLower(value), " ")
	switch scheme {
	case "basic", "digest", "ntlm", "negotiate":
		col.traffic.password = true
		return
	case "bearer":
	default:
		token = scheme
	}
	// A page that is not signed in yet may send the header with nothing in it.
	if token == "" || token == "null" || token == "undefined" {
		return
	}
	if httpguts.ValidHeaderFieldName(h.Name) && httpguts.ValidHeaderFieldValue(value) {
		key := http.CanonicalHeaderKey(h.Name)
		col.addItem(session.Item{Area: session.AreaMemory, Origin: session.Origin(u), Key: key, Value: value})
	}
}

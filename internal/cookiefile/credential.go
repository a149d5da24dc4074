package cookiefile

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

// isCredentialHeader judges by the name alone. Keeping one too many does no
// harm, since the daemon learns from the site which values carry the session.
// A CSRF token is left out because it is worked out afresh for each request.
func isCredentialHeader(name string) bool {
	const otherPurposes = "proxy authority passw captcha"
	isBrowsers := hasPrefixFold(name, "Sec-") || hasPrefixFold(name, "Access-Control-")
	return page.IsTokenName(name) && !page.IsCSRFName(name) && !page.Mentions(name, otherPurposes) && !isBrowsers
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

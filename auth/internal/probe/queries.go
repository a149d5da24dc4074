package probe

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
)

// maxQuery bounds the body of a query, which is stored and sent with every check.
const maxQuery = 8 << 10

var (
	graphQLQuery  = pattern(`(?s)^\s*(\{|query\b|fragment\b).*\}\s*$`)
	graphQLChange = pattern(`\b(mutation|subscription)\b`)
	// readingName is a word by which a procedure says that it only reads.
	readingName = pattern(`^(get|list|check|is|info|whoami|me|current)$`)
)

// queriesOf returns the POSTs with which the page only read, best first. A page
// that speaks GraphQL or JSON-RPC may make no GET that needs a session.
func queriesOf(s site.Subject, seen sight.Sighting) []candidate {
	byKey := map[string]candidate{}
	for _, x := range seen.Exchanges {
		name, reads := readingCall(x)
		if !reads || !isHarmless(s, plain(x.URL)) || !isStorable(s, x.SentBody) {
			continue
		}
		c := candidate{url: plain(x.URL), header: plainHeaders(s, x), body: string(x.SentBody)}
		c.header["Content-Type"] = x.Sent.Get("Content-Type")
		c.fetches = hasFetchedHeader(s, x)
		if !x.BeforeSecret && x.Status == http.StatusOK && len(x.Body) > 0 {
			c.seen = read(s.Site, visit.Answer{URL: c.url, Status: x.Status, Header: x.Header, Body: x.Body})
		}
		c.score = score(s.Site, c, false)
		if slices.ContainsFunc(wordsOf(name), identityName().MatchString) {
			c.score += 60
		}
		byKey[c.url.String()+" "+name] = c // The same call may be numbered anew each time.
	}
	return ranked(byKey)
}

// readingCall returns the name of a GraphQL query, or of a procedure that is named as one that only reads.
func readingCall(x sight.Exchange) (name string, reads bool) {
	isJSON := strings.Contains(x.Sent.Get("Content-Type"), "json")
	if x.Method != http.MethodPost || x.HoldsSecret || x.Status == 0 || !isJSON || len(x.SentBody) > maxQuery {
		return "", false
	}
	var call struct {
		Query  string `json:"query"`
		Method string `json:"method"`
	}
	if json.Unmarshal(x.SentBody, &call) != nil {
		return "", false
	}
	if call.Query != "" {
		return call.Query, graphQLQuery().MatchString(call.Query) && !graphQLChange().MatchString(call.Query)
	}
	name = cmp.Or(call.Method, path.Base(x.URL.Path))
	words := wordsOf(name)
	mayAct := slices.ContainsFunc(words, func(word string) bool {
		// "Check in" and "get a token" change something, and a stream gives each event once.
		return actionName().MatchString(word) || streamName().MatchString(word) || page.IsOneOf(word, "in out token")
	})
	return name, slices.ContainsFunc(words, readingName().MatchString) && !mayAct
}

// isStorable reports whether a call's body holds no secret, no record's id and not the user's name.
func isStorable(s site.Subject, body []byte) bool {
	user := strings.ToLower(s.Site.User)
	if hasName(strings.ToLower(string(body)), user) || holdsCredential(s.Credential, string(body)) {
		return false
	}
	return !slices.ContainsFunc(page.Leaves(string(body)), func(leaf page.Leaf) bool {
		switch leaf.Field {
		case "/id", "/operationName":
			return false
		case "/query":
			_, literals, _ := strings.Cut(leaf.Value, `"`)
			return looksRandom(literals)
		}
		key := squeeze(page.Key(leaf.Field))
		if page.IsOneOf(key, "client clientid tab tabid window instance") {
			return !isID(leaf.Value) && looksRandom(leaf.Value) // A page may name itself in every call.
		}
		return looksRandom(leaf.Value) || secretKey().MatchString(key)
	})
}

// Package limit decides which requests a limited caller may make: one with a
// grant, one under "exec", or signedin-mcp. It does no I/O but read a request's body.
package limit

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/session"
)

// The most that Limits may hold.
const (
	MaxPaths     = 100
	maxPathBytes = 500
)

// Limits narrow what a caller may ask of a site. The zero value narrows nothing.
type Limits struct {
	ReadOnly bool
	// Paths are prefixes, as Clean returns them. None means every path of every origin.
	Paths []string
}

// IsZero reports whether l narrows nothing.
func (l Limits) IsZero() bool { return !l.ReadOnly && len(l.Paths) == 0 }

// Clean returns l with each prefix in its usual form. The error is ErrBadRequest.
func (l Limits) Clean() (Limits, error) {
	if len(l.Paths) > MaxPaths {
		return Limits{}, session.Errorf(session.ErrBadRequest, "there can be %d paths at most", MaxPaths)
	}
	clean := Limits{ReadOnly: l.ReadOnly}
	for _, given := range l.Paths {
		origin, path := SplitPrefix(given)
		if fault := prefixFault(path); fault != "" {
			return Limits{}, session.Errorf(session.ErrBadRequest, "the path %.80q %s", given, fault).
				WithHint("write it as /api/notes or, on another origin, as https://api.example.com/notes")
		}
		clean.Paths = append(clean.Paths, origin+cmp.Or(strings.TrimRight(path, "/"), "/"))
	}
	return clean, nil
}

func prefixFault(path string) string {
	switch {
	case !strings.HasPrefix(path, "/"):
		return "does not begin with a slash"
	case len(path) > maxPathBytes:
		return "is too long"
	case strings.ContainsAny(path, "?#"):
		return "has a query or a fragment, and only a path can be allowed"
	case strings.Contains(path, "*"):
		return "has a wildcard, and a prefix already allows all that is under it"
	case read(path).mayLeave(), strings.Contains(path+"/", "/./"), strings.Contains(path, "//"):
		return "has a dot segment or an empty one"
	}
	return ""
}

// SplitPrefix returns the origin that a prefix names, or "" for that of the site's url, and its path.
func SplitPrefix(prefix string) (origin, path string) {
	if strings.HasPrefix(prefix, "/") {
		return "", prefix
	}
	scheme, rest, _ := strings.Cut(prefix, "://")
	host, path, _ := strings.Cut(rest, "/")
	u, err := url.Parse(scheme + "://" + host)
	if err != nil || host == "" || u.Host != host {
		return "", prefix
	}
	return session.Origin(u), "/" + path
}

// Request is a caller's request, with where it is going.
type Request struct {
	*http.Request
	Origin *url.URL
	AtHome bool   // Origin is that of the site's url
	Path   string // as the caller spelled it
}

// Allow returns an ErrForbidden error unless l allows r.
func (l Limits) Allow(r Request) error {
	upgrades := r.Header["Upgrade"] != nil
	switch {
	case strings.EqualFold(r.Method, http.MethodTrace), strings.EqualFold(r.Method, "TRACK"):
		return forbid("%s would echo the cookies, so it is closed to this caller", r.Method)
	case l.ReadOnly && !isPlainRead(r.Request):
		return forbid("this caller is read-only: it can send GET and HEAD, with no body, upgrade or method override")
	case upgrades && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return forbid("this caller can upgrade only to WebSocket")
	case len(l.Paths) > 0 && !l.covers(r):
		return forbid("this caller is limited to the paths under %s", strings.Join(l.Paths, ", "))
	}
	return nil
}

func (l Limits) covers(r Request) bool {
	isAbove := func(prefix string) bool {
		origin, path := SplitPrefix(prefix)
		return r.goesTo(origin) && isUnder(r.Path, strings.TrimSuffix(path, "/"))
	}
	return slices.ContainsFunc(l.Paths, isAbove) && !read(r.Path).mayLeave()
}

func (r Request) goesTo(origin string) bool {
	if origin == "" {
		return r.AtHome
	}
	return origin == session.Origin(r.Origin)
}

func forbid(format string, args ...any) error {
	return session.Errorf(session.ErrForbidden, format, args...)
}

// isPlainRead reports whether no server would take r for a write.
func isPlainRead(r *http.Request) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	if r.ContentLength != 0 || r.Header["Upgrade"] != nil {
		return false
	}
	for name := range r.Header {
		if OverridesMethod(name) {
			return false
		}
	}
	overrides := func(f field) bool { return f.key != "method" && OverridesMethod(f.key) }
	return !slices.ContainsFunc(fieldsOf(r.URL.RawQuery), overrides)
}

// OverridesMethod reports whether some framework takes the method from a header or a field of that name.
func OverridesMethod(name string) bool {
	switch squeeze(name) {
	case "method", "httpmethod", "xhttpmethod", "methodoverride", "xmethodoverride", "httpmethodoverride",
		"xhttpmethodoverride", "xoriginalmethod", "xforwardedmethod":
		return true
	}
	return false
}

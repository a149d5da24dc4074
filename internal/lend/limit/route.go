package limit

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/lazy"
)

// purpose completes "this route …".
type purpose string

const (
	signsIn  purpose = "signs in"
	signsOut purpose = "signs out"
	renews   purpose = "gives out a new token"
)

// These are matched against squeezed text.
var (
	sessionWord   = lazy.Regexp(`(log|sign)(in|on|out|off)|refresh|renew`)
	sessionAction = lazy.Regexp(`^(do|action|auth|user)?((log|sign)(in|on|out|off)|refreshtoken|authrefresh)$`)
	passwordKey   = lazy.Regexp(`pass(w(or)?d)?$|pwd?$|^p$`)
	// incidentalKey names a form token or the address to come back to, which say nothing of what a request does.
	incidentalKey = lazy.Regexp(`csrf|xsrf|nonce|tok(en)?$|^next$|return|redirect|^continue$|^back`)
)

// These are matched against a reading's names.
var (
	localeName = lazy.Regexp(`^[A-Z]{2}([-_][A-Z]{2,4})?$`)
	scriptName = lazy.Regexp(`\.(PHP\d?|CGI|FCGI|PL|PY|ASPX?|ASHX|JSP|DO|CFM)$`)
	rpcName    = lazy.Regexp(`^(API|GRAPHQL|GQL|QUERY|(JSON|XML)?-?RPC)$`)
)

// route is one closed address. Where that address serves the rest of the app as
// well, as the front page or an only script does, its fields tell the two apart.
type route struct {
	does purpose
	page []string // as pageOf gives it
	// actions are squeezed fields, such as "dologout", that close a request on any path.
	actions []string
	// needs are squeezed fields that a request at page must all have to be closed.
	needs []string

	isScript   bool // more segments may follow page
	shared     bool // the app uses page for other things too
	writesOnly bool // a read of page is harmless
}

func newRoute(u *url.URL, method string, does purpose, home *url.URL) route {
	names := read(u.EscapedPath()).names
	rt := route{does: does, page: pageOf(names)}
	var last string
	if len(rt.page) > 0 {
		last = rt.page[len(rt.page)-1]
	}
	rt.isScript = scriptName().MatchString(last)
	if sessionWord().MatchString(squeeze(last)) {
		return rt
	}

	isFront := len(rt.page) == 0 || slices.Equal(rt.page, pageOf(read(home.EscapedPath()).names))
	rt.shared = isFront || rt.isScript || rpcName().MatchString(last)
	rt.writesOnly = method != http.MethodGet
	if rt.takeFields(fieldsOf(u.RawQuery)) {
		return rt
	}
	// With no query to go by, a read of a shared page is the app itself, unless that very read signs out or renews.
	if rt.shared && len(rt.needs) == 0 {
		readIsTheAct := !rt.writesOnly && does != signsIn && !isFront
		rt.shared, rt.writesOnly = !readIsTheAct, !readIsTheAct
	}
	return rt
}

// takeFields notes what the fields say of the route, and reports whether they name the action.
func (rt *route) takeFields(fields []field) bool {
	var others []string
	for _, f := range fields {
		key, value := squeeze(f.key), squeeze(f.value)
		switch {
		case f.isIncidental():
		case sessionWord().MatchString(value):
			rt.actions = append(rt.actions, key+value)
		case sessionWord().MatchString(key):
			rt.needs = append(rt.needs, key)
		default:
			others = append(others, key+value)
		}
	}
	if len(rt.actions)+len(rt.needs) > 0 {
		rt.shared, rt.writesOnly = true, false
		return true
	}
	// A form that is posted to the page that showed it has that page's query, which is no sign of what it does.
	postedInPlace := rt.writesOnly && rt.does == signsIn
	if rt.shared && !postedInPlace {
		rt.needs = others
	}
	return false
}

// isIncidental reports whether f is a form token or a return address, by its name or its look.
func (f field) isIncidental() bool {
	const tokenLength = 20
	value := squeeze(f.value)
	looksRandom := len(value) >= tokenLength && len(value) >= len(f.value)-4 && strings.ContainsAny(value, "0123456789")
	return looksRandom || incidentalKey().MatchString(squeeze(f.key))
}

// pageOf leaves out the names that most servers can do without: a locale in front, and an index file.
func pageOf(names []string) []string {
	if len(names) > 1 && localeName().MatchString(names[0]) {
		names = names[1:]
	}
	isIndex := func(name string) bool { return strings.HasPrefix(name, "INDEX.") }
	if slices.ContainsFunc(names, isIndex) {
		return slices.DeleteFunc(slices.Clone(names), isIndex)
	}
	return names
}

// asking is what a request asks for.
type asking struct {
	path   reading
	page   []string
	fields []field // of the query and, at a shared address, of the body
	writes bool
}

func (rt route) matches(a asking) bool {
	switch {
	case slices.ContainsFunc(rt.actions, a.has), slices.ContainsFunc(rt.actions, a.endsIn):
		return true
	case len(rt.actions) > 0, !rt.isAt(a):
		return false
	case rt.writesOnly && !a.writes:
		return false
	case len(rt.needs) > 0:
		return !slices.ContainsFunc(rt.needs, func(need string) bool { return !a.has(need) })
	case rt.shared:
		return a.mayConcernSession()
	}
	return true
}

// isAt reports whether some server could take a's path for the route's.
func (rt route) isAt(a asking) bool {
	if a.path.isAmbiguous() {
		return a.path.holdsInOrder(rt.page)
	}
	if rt.isScript && len(a.page) > len(rt.page) {
		return slices.Equal(a.page[:len(rt.page)], rt.page)
	}
	return slices.EqualFunc(a.page, rt.page, isNamed)
}

// has matches a field by its beginning, so that "dologout" finds do[logout]=1 as well as do=logout.
func (a asking) has(squeezed string) bool {
	return slices.ContainsFunc(a.fields, func(f field) bool {
		return strings.HasPrefix(squeeze(f.key+f.value[:min(len(f.value), maxPathBytes)]), squeezed)
	})
}

// endsIn reports whether the path ends in an action's qualified name, as /wiki/Special:Logout does
// for title=Special:Logout. Apps that route by a field often take it from the path too.
func (a asking) endsIn(action string) bool {
	if len(a.page) == 0 {
		return false
	}
	last := a.page[len(a.page)-1]
	name := squeeze(last)
	return strings.Contains(last, ":") && sessionWord().MatchString(name) && strings.HasSuffix(action, name)
}

// mayConcernSession judges a write to a shared address. It is closed if it names
// signing in or out, holds a password, or asks for nothing else.
func (a asking) mayConcernSession() bool {
	asksForMore := false
	for _, f := range a.fields {
		key := squeeze(f.key)
		namesAction := sessionAction().MatchString(key) || sessionAction().MatchString(squeeze(f.value))
		if namesAction || passwordKey().MatchString(key) {
			return true
		}
		asksForMore = asksForMore || !f.isIncidental()
	}
	return !asksForMore
}

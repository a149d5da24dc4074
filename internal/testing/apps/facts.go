package apps

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pelletier/go-toml/v2"
)

// Facts is what an app's app.toml says of it. Paths start at the origin.
type Facts struct {
	Path       string `toml:"path"`        // where a person goes to use the app
	User       string `toml:"user"`        // empty if the app asks only for a password
	Private    string `toml:"private"`     // a route that needs a session
	MemberText string `toml:"member_text"` // what only a member sees there
	// PrivateBody is set if the private route takes only a POST, with this JSON.
	PrivateBody string `toml:"private_body"`
	// Write is nil if the app has no write that a header can authorise.
	Write *Write `toml:"write"`

	// Extra keeps the app out of a run that does not ask for it.
	Extra bool `toml:"extra"`
	// TakesSubpath is set if the switch SUBPATH=/x serves the app under /x/.
	TakesSubpath bool `toml:"takes_subpath"`
	// ProviderCallback is set if the app signs in through the provider, which sends people back to this path.
	ProviderCallback string `toml:"provider_callback"`
	// RenewsItself is set if the app's page keeps renewing a token, which the switch TTL=seconds shortens.
	RenewsItself bool `toml:"renews_itself"`
	// RestartToRevoke is set if sessions end only when the app is restarted.
	RestartToRevoke bool `toml:"restart_to_revoke"`
	// StatelessCookie matches the name of a cookie that holds the whole session. Such an app cannot end one
	// session, and its sign-out only deletes the cookie, or overwrites it.
	StatelessCookie string `toml:"stateless_cookie"`
	// BasicAuth is set if a browser sends the password with every request, which no revocation or sign-out ends.
	BasicAuth bool `toml:"basic_auth"`
	// NoSignOut is set if the app has sessions and no way to end one.
	NoSignOut bool `toml:"no_sign_out"`
}

// Write is a request that changes something, as a user of "signedin fetch" would type it: with no token.
type Write struct {
	Method      string `toml:"method"`
	Path        string `toml:"path"`
	ContentType string `toml:"content_type"`
	Body        string `toml:"body"`
	// DoneStatus is set if repeating the write leaves no trace in the app. Answers with this status are then counted.
	DoneStatus int `toml:"done_status"`
}

func launchers() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "launchers")
}

// Names returns the name of every app, in order.
func Names() []string {
	files, _ := filepath.Glob(filepath.Join(launchers(), "*", "app.toml"))
	var names []string
	for _, file := range files {
		names = append(names, filepath.Base(filepath.Dir(file)))
	}
	return names
}

// ReadFacts returns the facts of an app that is served at the origin's root.
func ReadFacts(name string) (Facts, error) {
	file, err := os.Open(filepath.Join(launchers(), name, "app.toml"))
	if err != nil {
		return Facts{}, fmt.Errorf("no app is called %q; there are %v", name, Names())
	}
	defer file.Close()
	facts := Facts{Path: "/"}
	err = toml.NewDecoder(file).DisallowUnknownFields().Decode(&facts)
	if err != nil {
		return Facts{}, fmt.Errorf("%s: %w", file.Name(), err)
	}
	if write := facts.Write; write != nil {
		write.Method = cmp.Or(write.Method, http.MethodPost)
		write.ContentType = cmp.Or(write.ContentType, "application/x-www-form-urlencoded")
	}
	return facts, nil
}

func (f *Facts) moveUnder(subpath string) {
	f.Path = subpath + f.Path
	f.Private = subpath + f.Private
	if f.Write != nil {
		f.Write.Path = subpath + f.Write.Path
	}
}

package form

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

//go:embed page/*.js
var pageScripts embed.FS

// Script is what a browser must run in every frame for this package to drive it.
func Script() string {
	// The files share one scope, so their top-level names must be unique.
	names := []string{
		"words", "dom", "reading", // reading a page
		"forms", "credentials", "code", "buttons", "checkboxes", "fields", // its form
		"openers", "banners", "humancheck", "messages", "signon", "between", "chooser", // what is around the form
		"survey", "drive", "mask", "leave", "changes", // what Go calls, and what calls Go
	}
	var script strings.Builder
	for _, name := range names {
		source, _ := pageScripts.ReadFile("page/" + name + ".js") // They are compiled in.
		script.Write(source)
	}
	return script.String()
}

const (
	surveyTimeout = 5 * time.Second
	maxFrames     = 24 // the rest are advertisements
)

// step is what a form asks for.
type step string

const (
	stepUser     step = "user"
	stepPassword step = "password" // and mostly the user too
	stepCode     step = "code"
)

const buttonDisabled = "disabled"

// survey is the argument of the page script's function of that name.
type survey struct {
	Origins   []string          `json:"origins"`   // the site's, then its login origins
	Providers []string          `json:"providers"` // the login origins alone
	Selectors map[string]string `json:"selectors"`
	Fields    map[string]string `json:"fields,omitempty"`
	User      string            `json:"user"`
	Provider  string            `json:"provider"`
	Choose    string            `json:"choose"`

	// Known is set when the site or a provider may know the person without a password.
	Known        bool `json:"known"`
	SignedOn     bool `json:"signedOn"` // a provider's button has been pressed
	UserSent     bool `json:"userSent"`
	PasswordSent bool `json:"passwordSent"`
	OffersStay   bool `json:"offersStay"` // declining did not make an offer go away
	CodeOwed     bool `json:"codeOwed"`
}

func originsOf(addresses []*url.URL) []string {
	list := []string{}
	for _, u := range addresses {
		list = append(list, session.Origin(u))
	}
	return list
}

func newSurvey(app *site.Site) survey {
	s := app.Selectors
	return survey{
		Origins: originsOf(slices.Concat(app.OwnOrigins(), app.LoginOrigins)), Providers: originsOf(app.LoginOrigins),
		Fields: app.Fields, User: app.User, Provider: app.Provider, Choose: app.Choose,
		Selectors: map[string]string{
			"consent": s.Consent, "open": s.Open, "user": s.User, "next": s.Next, "password": s.Password,
			"remember": s.Remember, "submit": s.Submit, "code": s.Code, "trust": s.Trust, "verify": s.Verify,
		},
	}
}

// view is what the page script makes of one frame, or of the whole tab.
type view struct {
	Origin      string   `json:"origin"`
	URL         string   `json:"url"`
	Parsed      bool     `json:"parsed"`
	Blank       bool     `json:"blank"`
	LogInPage   bool     `json:"logInPage"` // by its address
	BadSelector string   `json:"badSelector"`
	HumanCheck  bool     `json:"humanCheck"`
	Banner      bool     `json:"banner"`
	Openers     []opener `json:"openers"`

	Title       string    `json:"title"`
	Message     string    `json:"message"` // the page's error text
	Cost        int       `json:"cost"`    // of the survey, in milliseconds
	Scripted    bool      `json:"scripted"`
	LogOut      bool      `json:"logOut"`      // it offers to sign out
	Closed      bool      `json:"closed"`      // it is a notice of maintenance
	HasPassword bool      `json:"hasPassword"` // it has a password field, shown or not
	SignOn      signOn    `json:"signOn"`
	Interlude   interlude `json:"interlude"`

	// The form, if Step is set.
	Step     step     `json:"step"`
	Sure     bool     `json:"sure"`
	Likely   bool     `json:"likely"`
	HasUser  bool     `json:"hasUser"`
	Boxes    int      `json:"boxes"`  // for the code
	Action   string   `json:"action"` // the origin that the form is sent to
	Filled   bool     `json:"filled"` // it still holds what was typed
	Button   string   `json:"button"` // "ready", "disabled" or none
	Arriving bool     `json:"arriving"`
	MayGrow  bool     `json:"mayGrow"` // typing the user name may be enough to bring the password field
	Missing  []string `json:"missing"` // the further fields that it requires
	Rejected bool     `json:"rejected"`
	HeldBack bool     `json:"heldBack"` // it was stopped from putting the password in an address

	foreign     bool
	frame       chrome.Frame
	bannerFrame chrome.Frame
	top         document
}

// document is the tab's top document, whichever frame has the form.
type document struct {
	frame   chrome.Frame
	url     *url.URL // nil before the first look
	origin  string
	title   string
	foreign bool
}

func (doc document) route() string {
	if doc.url == nil {
		return ""
	}
	return routeOf(doc.url)
}

// routeOf names a page by its address less the query. Some apps keep their path in the fragment.
func routeOf(u *url.URL) string {
	fragment, _, _ := strings.Cut(u.Fragment, "?")
	return u.Host + u.Path + "#" + fragment
}

// address returns the frame's URL, which is empty if it does not parse.
func (v view) address() *url.URL {
	u, err := url.Parse(v.URL)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// opener is a link or a button that may lead to the form.
type opener struct {
	Key   string `json:"key"`
	URL   string `json:"url"`
	Label string `json:"label"`
	Sure  bool   `json:"sure"`
	Named bool   `json:"named"` // its label or a selector says so, and not only its markup
	Faint bool   `json:"faint"`

	frame chrome.Frame
}

// rank orders the frames' forms. Of another origin's frame only a plain request
// for credentials is of interest.
func (v view) rank() int {
	switch {
	case v.Step == "", v.foreign && !v.Sure && v.Step != stepPassword:
		return 0
	case v.foreign:
		return 1
	case !v.Sure:
		return 2
	case v.Step == stepUser:
		return 3
	}
	return 4
}

// outline changes when the page has got somewhere, and not when it only moves.
func (v view) outline() string {
	return fmt.Sprint(v.frame, v.Parsed, v.Blank, v.Step, v.Sure, v.Banner, v.Rejected, len(v.Openers),
		v.Interlude.Kind, len(v.Interlude.Labels), v.SignOn.Choice)
}

var errNoDocument = errors.New("the tab has no document yet")

// look surveys every frame. The result is that of the frame with the best form,
// or else the top one, with what stands in the way in any of them.
func look(ctx context.Context, c *chrome.Chrome, request survey) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	frames := c.Frames()
	if len(frames) == 0 || !frames[0].Top {
		return view{}, errNoDocument
	}
	var best view
	around := view{Parsed: true}
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		v, err := chrome.Call[view](ctx, frame, "survey", request)
		if err != nil {
			if frame.Top || ctx.Err() != nil {
				return view{}, err
			}
			continue
		}
		v.frame, v.foreign = frame, !slices.Contains(request.Origins, v.Origin)
		if frame.Top {
			around.top = document{frame: frame, url: v.address(), origin: v.Origin, title: v.Title, foreign: v.foreign}
		}
		if frame.Top || v.rank() > best.rank() {
			best = v
		}
		if v.Banner && !around.Banner {
			around.Banner, around.bannerFrame = true, frame
		}
		around.Parsed = around.Parsed && v.Parsed
		around.HumanCheck = around.HumanCheck || v.HumanCheck
		for _, o := range v.Openers {
			o.frame = frame
			around.Openers = append(around.Openers, o)
		}
	}
	best.Parsed, best.HumanCheck, best.Openers = around.Parsed, around.HumanCheck, around.Openers
	best.Banner, best.bannerFrame, best.top = around.Banner, around.bannerFrame, around.top
	return best, nil
}

package form

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

var (
	//go:embed page/words.js
	wordsScript string
	//go:embed page/dom.js
	domScript string
	//go:embed page/forms.js
	formsScript string
	//go:embed page/around.js
	aroundScript string
	//go:embed page/drive.js
	driveScript string
)

// Script is what a browser must run in every frame for this package to drive it.
func Script() string { return wordsScript + domScript + formsScript + aroundScript + driveScript }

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

// survey is the argument of the page script's function of that name.
type survey struct {
	Origins      []string          `json:"origins"` // the site's, then its login origins
	Selectors    map[string]string `json:"selectors"`
	User         string            `json:"user"`
	UserSent     bool              `json:"userSent"`
	PasswordSent bool              `json:"passwordSent"`
	CodeOwed     bool              `json:"codeOwed"`
}

func newSurvey(site *site.Site) survey {
	origins := []string{session.Origin(site.URL)}
	for _, u := range site.LoginOrigins {
		origins = append(origins, session.Origin(u))
	}
	s := site.Selectors
	return survey{Origins: origins, User: site.User, Selectors: map[string]string{
		"consent": s.Consent, "open": s.Open, "user": s.User, "next": s.Next, "password": s.Password,
		"remember": s.Remember, "submit": s.Submit, "code": s.Code, "trust": s.Trust, "verify": s.Verify,
	}}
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

	// The form, if Step is set.
	Step       step   `json:"step"`
	Sure       bool   `json:"sure"`
	Likely     bool   `json:"likely"`
	HasUser    bool   `json:"hasUser"`
	Boxes      int    `json:"boxes"`  // for the code
	Action     string `json:"action"` // the origin that the form is sent to
	Filled     bool   `json:"filled"` // it still holds what was typed
	Button     string `json:"button"` // "ready", "disabled" or none
	Arriving   bool   `json:"arriving"`
	MayGrow    bool   `json:"mayGrow"`    // typing the user name may be enough to bring the password field
	Unanswered bool   `json:"unanswered"` // it requires some further field
	Rejected   bool   `json:"rejected"`
	HeldBack   bool   `json:"heldBack"` // it was stopped from putting the password in an address

	foreign     bool
	frame       chrome.Frame
	bannerFrame chrome.Frame
}

// opener is a link or a button that may lead to the form.
type opener struct {
	Key   string `json:"key"`
	URL   string `json:"url"`
	Sure  bool   `json:"sure"`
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
	return fmt.Sprint(v.frame, v.Parsed, v.Blank, v.Step, v.Sure, v.Banner, v.Rejected, len(v.Openers))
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
	var best, around view
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		v, err := chrome.Call[view](ctx, frame, "survey", request)
		if err != nil {
			if frame.Top || ctx.Err() != nil {
				return view{}, err
			}
			continue
		}
		v.frame, v.foreign = frame, !slices.Contains(request.Origins, v.Origin)
		if frame.Top || v.rank() > best.rank() {
			best = v
		}
		if v.Banner && !around.Banner {
			around.Banner, around.bannerFrame = true, frame
		}
		around.Parsed = v.Parsed && (frame.Top || around.Parsed)
		around.HumanCheck = around.HumanCheck || v.HumanCheck
		for _, o := range v.Openers {
			o.frame = frame
			around.Openers = append(around.Openers, o)
		}
	}
	best.Parsed, best.HumanCheck, best.Openers = around.Parsed, around.HumanCheck, around.Openers
	best.Banner, best.bannerFrame = around.Banner, around.bannerFrame
	return best, nil
}

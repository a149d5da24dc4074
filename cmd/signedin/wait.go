package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const pollEvery = 25 * time.Millisecond

// awaitSignIn shows the steps of a site's first sign-in as they happen. It
// returns once the site works, or with the reason why it does not.
func awaitSignIn(ctx context.Context, conn *api.Conn, name string) error {
	var shown site.Trail
	for {
		e, err := api.Call[api.Explanation](ctx, conn, http.MethodGet, api.SitePath(name)+"/explain", nil)
		if err != nil {
			return err
		}
		showNewSteps(name, shown, e.Last)
		shown = e.Last
		if e.Status.State == session.StateActive {
			return sayItWorks(e)
		}
		if err := obstacle(e.Status); err != nil {
			return err
		}
		time.Sleep(pollEvery)
	}
}

func showNewSteps(name string, shown, now site.Trail) {
	steps := now.Steps
	if now.Began.Equal(shown.Began) {
		steps = steps[min(len(shown.Steps), len(steps)):]
	}
	for _, step := range steps {
		if !strings.HasPrefix(step.Text, site.StoppedStep) { // the error says that
			note("%s: %s", name, step.Text)
		}
	}
}

// obstacle returns why a site will not be signed in soon, or nil.
func obstacle(s session.Status) error {
	if s.Reason == "" || s.Activity != "" {
		return nil
	}
	e := session.Errorf(session.ErrUnavailable, "%s: %s", s.Name, site.Printable(s.Reason))
	e.Hint = site.Printable(s.Hint)
	switch {
	case s.State != session.StateSignedOut:
		e.Code = session.ErrNeedsLogin
	case s.Cause == session.CauseSetup:
		e.Code = session.ErrBadConfig
	default:
		e.Hint = cmp.Or(e.Hint, fmt.Sprintf(`the daemon keeps trying; see "signedin status %s"`, s.Name))
	}
	sayNotes(s)
	if s.Screenshot != "" {
		note("%s: a picture of the page is in %s", s.Name, s.Screenshot)
	}
	return e
}

func sayItWorks(e api.Explanation) error {
	if err := saySignedIn(e.Status); err != nil {
		return err
	}
	request := shellWord(provenTarget(e))
	if query := e.Recipe.Probe.Body; query != "" {
		request += " --json " + shellWord(query)
	}
	_, err := fmt.Printf("try: signedin fetch %s %s\n", e.Status.Name, request)
	return err
}

// provenTarget is an address that is known to answer a member, as fetch takes it.
func provenTarget(e api.Explanation) string {
	address := cmp.Or(e.Recipe.Probe.URL, e.Status.URL)
	if e.Recipe.Kind == site.KindBetterAuth {
		address = e.Recipe.AuthURL + "/get-session"
	}
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(e.Status.URL+"/", session.Origin(u)+"/") {
		return address
	}
	return u.RequestURI()
}

// shellWord quotes text, which a site chose, so that a shell takes it as one word.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:%@"
	text = site.Printable(text)
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func sayNotes(s session.Status) {
	for _, text := range s.Notes {
		note("%s: %s", s.Name, site.Printable(text))
	}
}

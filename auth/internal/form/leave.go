package form

import (
	"context"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
)

const (
	leaveTimeout = 25 * time.Second
	// maxLeaveSteps allows for two menus, the control and its confirmation.
	maxLeaveSteps = 4
)

// leaving is the argument of the page script's function "leave".
type leaving struct {
	Origins []string `json:"origins"`
	Pressed bool     `json:"pressed"`
}

// Leave opens the site in c, which holds the subject's credential and runs Script, and
// presses the page's own sign-out. It returns what the browser then holds, and whether it found one to press.
func Leave(ctx context.Context, c *chrome.Chrome, s site.Subject) (held site.Credential, pressed bool) {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	d := newDriver(c, site.Attempt{Subject: s}, Options{TypesNothing: true})
	d.open(ctx, s.Site.URL)
	request := leaving{Origins: originsOf(s.Site.OwnOrigins())}
	for steps := 0; d.awaitRest(ctx) == nil && steps < maxLeaveSteps; steps++ {
		step := perform[string](ctx, d, d.view.top.frame, "leave", request)
		if step == "" {
			break
		}
		request.Pressed = request.Pressed || step == "sign-out"
	}
	d.readCredential(ctx)
	return d.proof.held, request.Pressed
}

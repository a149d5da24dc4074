package form

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
)

// OpenLoginPage goes to login_url, or else follows the front page's link to the
// login page if one shows at once. From then on the window is the person's.
func OpenLoginPage(ctx context.Context, c *chrome.Chrome, site *site.Site) {
	if c.Navigate(ctx, cmp.Or(site.LoginURL, site.URL).String()) != nil || site.LoginURL != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, longCalm)
	defer cancel()
	for request := newSurvey(site); ; {
		v, err := look(ctx, c, request)
		hasArrived := v.Sure || v.LogInPage || v.foreign
		if err == nil && hasArrived {
			return
		}
		if i := slices.IndexFunc(v.Openers, func(o opener) bool { return o.Sure && o.URL != "" }); i >= 0 {
			_, _ = chrome.Call[bool](ctx, v.Openers[i].frame, "follow", v.Openers[i].Key) // the person can click it too
			return
		}
		select {
		case <-c.Changed():
		case <-time.After(shortCalm):
		case <-ctx.Done():
			return
		}
	}
}

package auth

import (
	"context"
	"path/filepath"
	"time"

	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// SignIn is the site.Method for site.ByPassword. It runs one headless Chrome.
func (b *Browser) SignIn(ctx context.Context, a site.Attempt) site.Outcome {
	judge := b.judge(a.Subject)
	a.Credential = a.WithoutSession(time.Now()).Kept(a.Site)
	c, failure := b.startHeadless(ctx, a.Subject)
	if failure != nil {
		return site.Outcome{Credential: a.Credential, Failure: failure}
	}
	defer c.close()
	return form.SignIn(ctx, c.Chrome, a, form.Options{Judge: judge, Screenshot: b.ScreenshotPath(a.Site.Name), Log: b.log()})
}

// Visit is the site.Method for site.ByVisit.
func (b *Browser) Visit(_ context.Context, a site.Attempt) site.Outcome {
	return site.Outcome{Credential: a.Credential, Failure: site.Failf(session.CauseNoPassword, "the site asks for a password")}
}

// ScreenshotPath is where the picture of a site's last failure is, or "" if none is taken.
func (b *Browser) ScreenshotPath(name string) string {
	if b.Screenshots == "" {
		return ""
	}
	return filepath.Join(b.Screenshots, name+".png")
}

package auth

import (
	"context"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Renew is the site.Method for site.ByRequest.
func (b *Browser) Renew(_ context.Context, a site.Attempt) site.Outcome {
	return site.Outcome{Credential: a.Credential, Failure: site.Failf(session.CauseNoPassword, "no request that renews the session is known")}
}

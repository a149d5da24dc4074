package auth

import (
	"context"

	"github.com/signedin/signedin/auth/internal/replay"
	"github.com/signedin/signedin/internal/site"
)

// Renew is the site.Method for site.ByRequest. It starts no browser.
func (b *Browser) Renew(ctx context.Context, a site.Attempt) site.Outcome {
	credential, failure := replay.Renew(ctx, a.Subject)
	return site.Outcome{Credential: credential, Failure: failure}
}

package auth

import (
	"context"

	"github.com/signedin/signedin/auth/internal/betterauth"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

// SignOut implements site.Verifier.
func (b *Browser) SignOut(ctx context.Context, s site.Subject) (bool, error) {
	if s.Site.CheckURL != nil {
		return false, nil
	}
	return betterauth.SignOut(ctx, visit.New(s))
}

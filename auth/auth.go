// Package auth talks to a site. It picks the verifier that fits and learns its
// recipe, and has the methods that get a fresh credential. It never retries.
package auth

import (
	"context"

	"github.com/signedin/signedin/auth/internal/secret"
	"github.com/signedin/signedin/internal/site"
)

// Methods returns every way to a fresh credential that needs no person.
func (b *Browser) Methods() map[site.Way]site.Method {
	return map[site.Way]site.Method{site.ByRequest: b.Renew, site.ByVisit: b.Visit, site.ByPassword: b.SignIn}
}

// Secrets reads a site's password, and its key for one-time codes. Its errors,
// and those of the result's Code, hold nothing that was read.
func Secrets(ctx context.Context, s *site.Site) (site.Secrets, error) { return secret.Read(ctx, s) }

package auth

import (
	"context"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

var _ sight.Look = new(Browser).look

// look is a sight.Look.
func (b *Browser) look(context.Context, site.Subject) (sight.Sighting, *site.Failure) {
	return sight.Sighting{}, site.Failf(session.CauseSetup, "the page cannot be watched")
}

package auth

import (
	"context"

	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/internal/site"
)

var _ sight.Look = new(Browser).look

// look is a sight.Look. It runs one headless Chrome.
func (b *Browser) look(ctx context.Context, s site.Subject) (sight.Sighting, *site.Failure) {
	c, failure := b.startHeadless(ctx, s)
	if failure != nil {
		return sight.Sighting{}, failure
	}
	defer c.close()
	return form.Watch(ctx, c.Chrome, s)
}

package trace

import (
	"context"

	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
)

// Complete adds to r what the site's page does besides proving who it is.
func Complete(_ context.Context, v *visit.Visit, seen sight.Sighting, r *site.Recipe) {
	for _, x := range newTracer(v.Site, seen).exchanges {
		if x.HoldsSecret && r.SignInURL == "" && !holdsToken(x.URL) {
			r.SignInURL = address(x.URL)
		}
	}
}

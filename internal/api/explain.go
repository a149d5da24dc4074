package api

import (
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Explanation is what the daemon has learned of a site, and how it last signed in. It holds no secret.
type Explanation struct {
	Status session.Status `json:"status"`
	// Recipe has the site file's overrides laid over what was learned.
	Recipe site.Recipe `json:"recipe"`
	Last   site.Trail  `json:"last_sign_in,omitzero"`
}

// Explain describes s.
func Explain(status session.Status, s site.Subject, last site.Trail) Explanation {
	recipe := *s.Recipe
	recipe.Carriers, recipe.Headers, recipe.TrustFor = s.Carriers(), s.Headers(), s.TrustFor()
	if u := s.LoginURL(); u != nil {
		recipe.LoginURL = u.String()
	}
	return Explanation{Status: status, Recipe: recipe, Last: last}
}

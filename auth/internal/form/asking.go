package form

import (
	"context"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/internal/site"
)

// InView reports whether the page in c asks for a user name, a password or a one-time code.
func InView(ctx context.Context, c *chrome.Chrome, s *site.Site) (bool, error) {
	request := newSurvey(s)
	request.PasswordSent = true // The person may be at any step.
	v, err := look(ctx, c, request)
	switch v.Step {
	case stepCode:
		return true, err
	case stepPassword:
		return !v.LogOut, err // A member's page may offer to change the password.
	case stepUser:
		return v.Sure && !v.LogOut, err
	}
	return false, err
}

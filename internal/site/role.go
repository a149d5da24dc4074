package site

import (
	"strings"

	"github.com/signedin/signedin/session"
)

// Role is what a cookie is to better-auth, as far as its name tells. A site
// chooses the prefix, and can replace a name wholesale.
type Role int

// The roles.
const (
	RoleOther       Role = iota
	RoleToken            // the credential
	RoleCache            // the cached session, or a piece of it
	RoleTrustDevice      // skips the second factor
	RoleCompanion        // means something only beside its token, or on the way to one
)

// RoleOf tells c's role from its name.
func RoleOf(c session.Cookie) Role {
	switch name := strings.TrimRight(c.Name, ".0123456789"); {
	case strings.HasSuffix(c.Name, "session_token"):
		return RoleToken
	case strings.Contains(c.Name, "session_token_multi-"):
		return RoleCompanion
	case strings.HasSuffix(name, "session_data"):
		return RoleCache
	case strings.HasSuffix(name, "trust_device"):
		return RoleTrustDevice
	case strings.HasSuffix(name, "dont_remember"), strings.HasSuffix(name, "two_factor"), strings.HasSuffix(name, "account_data"):
		return RoleCompanion
	}
	return RoleOther
}

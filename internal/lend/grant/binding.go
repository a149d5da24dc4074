package grant

import (
	"cmp"
	"strings"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// binding is the site and the account that a grant was made for.
type binding struct {
	// url ends in a slash. A grant from the store's first format has only an origin, or nothing.
	url string
	// user is empty until somebody is known to be signed in.
	user string
}

// Bind returns g, bound to s and to its account.
func Bind(g site.Grant, s *site.Site, owner site.Owner) site.Grant {
	g.URL, g.User = addressOf(s), accountOf(s, owner)
	return g
}

func addressOf(s *site.Site) string {
	return session.Origin(s.URL) + strings.TrimRight(s.URL.EscapedPath(), "/") + "/"
}

func accountOf(s *site.Site, owner site.Owner) string {
	return cmp.Or(s.User, owner.String(), owner.Typed)
}

// Opens returns an ErrForbidden error unless s, signed in as owner, is what h was
// made for. What was not known of that then is filled in and saved now. Nothing
// else changes, so a grant works again once a mistaken edit is undone.
func (k *Keyring) Opens(h *Held, s *site.Site, owner site.Owner) error {
	old := h.binding.Load()
	b, address := *old, addressOf(s)
	if b.url == "" || b.url == session.Origin(s.URL) {
		b.url = address
	}
	if b.url != address {
		return errOther(h, "address", b.url)
	}
	if b.user == "" {
		b.user = accountOf(s, owner)
	}
	if !isAccount(b.user, s, owner) {
		return errOther(h, "account", site.Printable(b.user))
	}
	if b == *old {
		return nil
	}
	completed := h.binding.CompareAndSwap(old, new(b))
	if !completed {
		return k.Opens(h, s, owner)
	}
	k.save(h)
	return nil
}

// isAccount reports whether user is the site's account. The site file may call
// that person by another name, as long as the session is known to be user's.
func isAccount(user string, s *site.Site, owner site.Owner) bool {
	if strings.EqualFold(user, s.User) {
		return true
	}
	isOwner := owner.Is(user) || strings.EqualFold(user, owner.Typed)
	return isOwner && owner.MayBe(s.User)
}

func errOther(h *Held, part, was string) error {
	return session.Errorf(session.ErrForbidden, "the grant %q was made for %s, and the site %s now has another %s",
		h.Name, was, h.Site, part).
		WithHint("put the site file back as it was, or revoke the grant and make another")
}

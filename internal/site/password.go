package site

import (
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/session"
)

// Some pages keep the password in web storage, beside their token. It must not be stored or lent with that.

// BlankFields returns the JSON in text with those fields emptied that isPassword picks. Other text stays as it is.
func BlankFields(text string, isPassword func(name, value string) bool) string {
	for _, leaf := range page.Leaves(text) {
		if leaf.Value == "" || !isPassword(page.Key(leaf.Field), leaf.Value) {
			continue
		}
		if blanked, ok := page.Replace(text, leaf.Field, ""); ok {
			text = blanked
		}
	}
	return text
}

// isNamedPassword goes by the name alone, since the password of a login or an import is not known.
func isNamedPassword(name, _ string) bool {
	return page.IsOneOf(name, "password passwd pwd userpassword loginpassword savedpassword")
}

// mayNamePassword saves reading the JSON of most items.
func mayNamePassword(item session.Item) bool {
	lower := strings.ToLower(item.Value)
	return strings.Contains(lower, "passw") || strings.Contains(lower, "pwd")
}

func withoutNamedPasswords(storage session.Storage) session.Storage {
	var items []session.Item
	for _, item := range storage.Items() {
		isWebStorage := item.Area == session.AreaLocal || item.Area == session.AreaSession
		if isWebStorage && isNamedPassword(item.Key, item.Value) {
			continue
		}
		if isWebStorage && mayNamePassword(item) {
			item.Value = BlankFields(item.Value, isNamedPassword)
		}
		items = append(items, item)
	}
	return session.NewStorage(items...)
}

// ForBrowser returns what a browser may start with. A page that finds an empty password where it
// kept one may try to sign in with that, so such an item goes only if the session may be in it.
func (s Subject) ForBrowser() Credential {
	c := s.Kept(s.Site)
	isEmptied := func(leaf page.Leaf) bool { return leaf.Value == "" && isNamedPassword(page.Key(leaf.Field), "") }
	c.Storage = c.Storage.Filter(func(item session.Item) bool {
		givesHeader := func(h session.Header) bool { return h.From.HoldsItem(item) }
		mayBeNeeded := s.Recipe.Kind == "" || slices.ContainsFunc(s.Headers(), givesHeader)
		return mayBeNeeded || !mayNamePassword(item) || !slices.ContainsFunc(page.Leaves(item.Value), isEmptied)
	})
	return c
}

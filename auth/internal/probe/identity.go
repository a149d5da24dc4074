package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/signedin/signedin/internal/site"
)

// findIdentity notes in p where the member's answer says who is signed in.
// typed is set when the site has just taken the user's password.
func findIdentity(p *site.Probe, s *site.Site, member *reading, strangers []*reading, typed bool) {
	aboutUser := s.CheckURL != nil || anyWord(member.URL, identityName().MatchString)
	for _, f := range member.fields {
		isPublic := slices.ContainsFunc(strangers, func(r *reading) bool { return r.at(f.pointer()) == f.value })
		if isPublic || !namesAsker(f, s.User, aboutUser) {
			continue
		}
		if isEmail(f.value) {
			p.EmailAt = cmp.Or(p.EmailAt, f.pointer())
		} else {
			p.UsernameAt = cmp.Or(p.UsernameAt, f.pointer())
		}
	}

	greetsAll := slices.ContainsFunc(strangers, func(r *reading) bool { return r.greeted == member.greeted })
	misread := typed && !identityOf(member.greeted).MayBe(s.User)
	p.Greets = member.greeted != "" && !greetsAll && !misread
}

func namesAsker(f field, user string, aboutUser bool) bool {
	if f.value == "" || len(f.keys) == 0 || !describesAsker(f.keys[:len(f.keys)-1]) {
		return false
	}
	if strings.EqualFold(f.value, user) {
		return true
	}
	key := squeeze(f.keys[len(f.keys)-1])
	switch {
	case !aboutUser && !isInHolder(f.keys) && key != "username":
		return false
	case emailKey().MatchString(key):
		return isEmail(f.value)
	case usernameKey().MatchString(key):
		isName := !strings.Contains(f.value, " ") && !looksRandom(f.value)
		return isName || isEmail(f.value)
	}
	return false
}

func identityOf(name string) site.Identity {
	if isEmail(name) {
		return site.Identity{Email: name}
	}
	return site.Identity{Username: name}
}

// identity returns who a member's answer is for, as far as it says.
func (r *reading) identity(s *site.Site, p site.Probe) site.Identity {
	var who site.Identity
	switch {
	case p.Greets:
		who = identityOf(r.greeted)
	case p.EmailAt != "", p.UsernameAt != "":
		who = site.Identity{Email: r.at(p.EmailAt), Username: r.at(p.UsernameAt)}
	}
	showsUser := slices.Contains(p.Member.Marks, site.MarkUser) && r.marks[site.MarkUser]
	if showsUser && who.MayBe(s.User) && !who.Is(s.User) {
		named := identityOf(s.User)
		who = site.Identity{Email: cmp.Or(who.Email, named.Email), Username: cmp.Or(who.Username, named.Username)}
	}
	return who
}

// namesSomeone reports whether the probe shows who is signed in.
func namesSomeone(p site.Probe) bool {
	return p.EmailAt != "" || p.UsernameAt != "" || p.Greets || slices.Contains(p.Member.Marks, site.MarkUser)
}

// greetedIn returns the user name or email that a page greets, or "". A name
// with a capital may be a person's own, which says nothing of the account's.
func greetedIn(text string) string {
	for _, expr := range []func() *regexp.Regexp{signedInAs, greeting} {
		found := expr().FindStringSubmatch(text)
		if found == nil {
			continue
		}
		name := strings.TrimRight(strings.Join(found[1:], ""), ".!")
		if isHandle(name) || isGuest(name, "") {
			return name
		}
	}
	return ""
}

// isHandle reports whether text has the form of a user name or an email.
func isHandle(text string) bool {
	isForeign := func(r rune) bool {
		return !unicode.IsLower(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	if isEmail(text) {
		return true
	}
	isWord := slices.Contains([]string{"there", "world", "friend", "user", "back", "again", "stranger"}, text)
	return len(text) <= maxLabel && strings.ContainsFunc(text, unicode.IsLower) &&
		!strings.ContainsFunc(text, isForeign) && !isWord
}

func isEmail(text string) bool {
	local, domain, _ := strings.Cut(text, "@")
	return local != "" && domain != "" && len(text) <= 254 && !strings.ContainsAny(text, " /:<>\n")
}

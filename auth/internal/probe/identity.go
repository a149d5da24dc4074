package probe

import (
	"cmp"
	"slices"
	"strings"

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
	if slices.Contains(p.Member.Marks, site.MarkUser) && r.marks[site.MarkUser] && who.MayBe(s.User) && !who.Is(s.User) {
		named := identityOf(s.User)
		who = site.Identity{Email: cmp.Or(who.Email, named.Email), Username: cmp.Or(who.Username, named.Username)}
	}
	return who
}

// namesSomeone reports whether the probe shows who is signed in.
func namesSomeone(p site.Probe) bool {
	return p.EmailAt != "" || p.UsernameAt != "" || p.Greets || slices.Contains(p.Member.Marks, site.MarkUser)
}

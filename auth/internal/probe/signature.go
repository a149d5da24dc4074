package probe

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
)

const (
	shapeSample = 12
	maxPointers = 2
)

// accountKey is a key of JSON that has a value only for someone who is signed in.
var accountKey = pattern(`^(is|has|current)?(user|account|member|viewer|profile|session|me)?` +
	`(id|uid|name|email|info|authenticated|loggedin|signedin|login)?$`)

var (
	memberMarks   = []site.Mark{site.MarkText, site.MarkUser, site.MarkSignOut}
	strangerMarks = []site.Mark{site.MarkPassword, site.MarkRefusal, site.MarkGuest, site.MarkCode, site.MarkSignIn}
)

// onlyIn returns those of marks that r has and none of others has. An error
// page or a redirect is told apart by its status, whatever it shows.
func onlyIn(r *reading, marks []site.Mark, others ...*reading) []site.Mark {
	return slices.DeleteFunc(slices.Clone(marks), func(mark site.Mark) bool {
		isShared := slices.ContainsFunc(others, func(o *reading) bool { return o.isOK() && o.marks[mark] })
		return !r.marks[mark] || isShared
	})
}

// accountPointers returns the places at which JSON speaks of an account, outermost first.
func accountPointers(r *reading) []site.Mark {
	pointers := slices.DeleteFunc(slices.Sorted(maps.Keys(r.marks)), func(mark site.Mark) bool {
		keys := strings.Split(string(mark), "/")
		if len(keys) == 1 {
			return true
		}
		return !accountKey().MatchString(squeeze(keys[len(keys)-1])) || !describesAsker(keys[1:len(keys)-1])
	})
	depth := func(mark site.Mark) int { return strings.Count(string(mark), "/") }
	slices.SortStableFunc(pointers, func(a, b site.Mark) int { return depth(a) - depth(b) })
	return pointers
}

// couldBeMember reports whether nothing in the answer itself rules out a member.
func couldBeMember(s *site.Site, r *reading) bool {
	switch {
	case !r.isOK(), r.isOutage():
		return false
	case s.SignedInText != "":
		return r.marks[site.MarkText]
	case r.marks[site.MarkGuest], r.marks[site.MarkCode]:
		return false
	}
	return !r.marks[site.MarkRefusal] || r.marks[site.MarkSignOut]
}

// tellsApart reports whether member is a member's answer, and differs from
// stranger in a way that noise, such as a token or a language, cannot explain.
func tellsApart(s *site.Site, member, stranger *reading) bool {
	if !couldBeMember(s, member) || stranger.isOutage() {
		return false
	}
	if !stranger.isOK() {
		// A gate in front of an app lets members through to a page that may have a form of its own.
		isGate := stranger.Status == http.StatusUnauthorized || stranger.Status == http.StatusForbidden
		if stranger.to != "" {
			isGate = !s.Covers(stranger.Redirect())
		}
		return isGate || !member.invitesSignIn(s)
	}
	if member.invitesSignIn(s) {
		return false
	}
	return differsInMarks(member, stranger) || onlyShowsMore(member, stranger)
}

func differsInMarks(member, stranger *reading) bool {
	own := onlyIn(member, slices.Concat(memberMarks, accountPointers(member)), stranger)
	return len(own) > 0 || len(onlyIn(stranger, strangerMarks, member)) > 0
}

// onlyShowsMore reports whether a member's JSON has every key and item of a
// stranger's, and more, with nothing that speaks of an account. It is the weakest sign.
func onlyShowsMore(member, stranger *reading) bool {
	bothJSON := member.format == site.FormatJSON && stranger.format == site.FormatJSON
	if !bothJSON || !stranger.isOK() || differsInMarks(member, stranger) {
		return false
	}
	return len(extra(member, stranger)) > 0 && len(extra(stranger, member)) == 0
}

// extra returns the keys and items of r that none of others has.
func extra(r *reading, others ...*reading) []string {
	return slices.DeleteFunc(slices.Concat(r.shape, r.items), func(hash string) bool {
		return slices.ContainsFunc(others, func(o *reading) bool { return o.isOK() && o.has(hash) })
	})
}

func (r *reading) has(hash string) bool { return r.shaped[hash] || slices.Contains(r.items, hash) }

// sign fills in p's signatures.
func sign(p *site.Probe, member *reading, strangers []*reading) {
	p.Member = site.Signature{Status: member.Status, Format: member.format}
	p.Member.Marks = onlyIn(member, memberMarks, strangers...)
	if slices.ContainsFunc(strangers, (*reading).isOK) {
		pointers := onlyIn(member, accountPointers(member), strangers...)
		p.Member.Marks = append(p.Member.Marks, pointers[:min(len(pointers), maxPointers)]...)
	}
	if !member.marks[site.MarkRefusal] {
		p.Member.Lacks = []site.Mark{site.MarkRefusal}
	}
	// The user's name alone would leave nothing to know another member's answer by.
	if len(ofAnyMember(p.Member.Marks)) == 0 {
		p.Member.Lacks = slices.DeleteFunc(slices.Clone(strangerMarks), member.hasMark)
		p.Member.Shape = shapeOf(member, strangers...)
	}
	if slices.ContainsFunc(strangers, func(r *reading) bool { return onlyShowsMore(member, r) }) {
		more := extra(member, strangers...)
		p.Member.Shape = more[:min(len(more), shapeSample)]
	}

	p.Strangers = nil
	for _, r := range strangers {
		if slices.ContainsFunc(p.Strangers, r.matches) {
			continue
		}
		signature := site.Signature{Status: r.Status, To: r.to, Format: r.format}
		if r.to == "" {
			signature.Marks = onlyIn(r, strangerMarks, member)
		}
		if r.isOK() {
			signature.Lacks = ofAnyMember(p.Member.Marks)
		}
		if len(signature.Marks) == 0 || r.format == site.FormatJSON {
			signature.Shape = shapeOf(r)
		}
		p.Strangers = append(p.Strangers, signature)
	}
}

// ofAnyMember returns marks less the user's name.
func ofAnyMember(marks []site.Mark) []site.Mark {
	return slices.DeleteFunc(slices.Clone(marks), func(mark site.Mark) bool { return mark == site.MarkUser })
}

// shapeOf samples r's landmarks, and prefers those that no page of others has.
func shapeOf(r *reading, others ...*reading) []string {
	own := slices.DeleteFunc(slices.Clone(r.shape), func(hash string) bool {
		return slices.ContainsFunc(others, func(o *reading) bool { return o.isOK() && o.shaped[hash] })
	})
	if len(own) == 0 {
		own = r.shape
	}
	return slices.Clone(own[:min(len(own), shapeSample)])
}

// matches reports whether the answer has a signature.
func (r *reading) matches(want site.Signature) bool {
	if want.To != "" || r.to != "" {
		return r.to == want.To
	}
	bothOK := r.isOK() && want.Status/100 == 2
	sameStatus := r.Status == want.Status || bothOK
	if r.format != want.Format || !sameStatus {
		return false
	}
	lacks := func(mark site.Mark) bool { return !r.marks[mark] }
	if slices.ContainsFunc(want.Marks, lacks) || slices.ContainsFunc(want.Lacks, r.hasMark) {
		return false
	}
	found := 0
	for _, hash := range want.Shape {
		if r.has(hash) {
			found++
		}
	}
	return 2*found >= len(want.Shape)
}

// verdict is what one answer to a probe means.
type verdict int

const (
	isUnknown verdict = iota
	isOutage
	isMember
	// isUnnamed is a member's answer that lacks the user's name, which the probe's had.
	isUnnamed
	isStranger
)

func (r *reading) verdict(s *site.Site, p site.Probe) verdict {
	if r.isOutage() {
		return isOutage
	}
	couldBe := couldBeMember(s, r)
	if couldBe && r.matches(p.Member) {
		return isMember
	}
	// A page that says so may still have a member's menu around it.
	hasEnded := r.saysEnded && slices.Contains(p.Member.Lacks, site.MarkRefusal)
	if hasEnded || r.turnsAway(s) || slices.ContainsFunc(p.Strangers, r.matches) {
		return isStranger
	}
	anyMember := p.Member
	anyMember.Marks = ofAnyMember(p.Member.Marks)
	if couldBe && r.matches(anyMember) {
		return isUnnamed
	}
	return isUnknown
}

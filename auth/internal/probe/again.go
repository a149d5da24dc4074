package probe

import (
	"context"
	"net/url"
	"slices"

	"github.com/signedin/signedin/internal/site"
)

// Again returns a lead if the probe that no longer fits still tells a member from a stranger.
func (l *Learner) Again(ctx context.Context) *Lead {
	c, ok := l.before()
	if !ok {
		return nil
	}
	return l.compare(ctx, c)
}

// before returns the request of the probe that no longer fits, if that may still be made.
func (l *Learner) before() (candidate, bool) {
	u, err := url.Parse(l.Before.URL)
	c := candidate{url: u, header: l.Before.Header, body: l.Before.Body, fetches: l.Before.Fetches}
	return c, err == nil && l.v.Site.Covers(u)
}

// IsShunned reports whether the probe that no longer fits refused the credential in a
// new way, while a stranger gets what strangers always got. The site is then up and unchanged.
func (l *Learner) IsShunned(ctx context.Context) bool {
	member := l.members[keyOf(l.Before)]
	if member == nil || couldBeMember(l.v.Site, member) {
		return false
	}
	c, ok := l.before()
	if !ok {
		return false
	}
	l.asStrangers(ctx, []candidate{c})
	stranger := l.strangers[c.key()]
	isRefusal := member.Status/100 == 4 || member.marks[site.MarkRefusal]
	return isRefusal && stranger != nil && slices.ContainsFunc(l.Before.Strangers, stranger.matches)
}

// hasFaded reports whether an answer has lost all that marked a member's there
// before. It is then more likely a notice to members than a redesign.
func (l *Learner) hasFaded(c candidate, member *reading) bool {
	if l.Typed || c.key() != keyOf(l.Before) || member.format == site.FormatJSON || member.showsMember() {
		return false
	}
	before := l.Before.Member
	isNotice := member.isShort && !member.matches(before)
	return isNotice || before.Format != member.format || slices.Contains(before.Marks, site.MarkSignOut)
}

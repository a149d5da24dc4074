package conol

import (
	"cmp"
	"path"
	"slices"
)

// unnamedModel is reported when the site substitutes a model and does not say which.
const unnamedModel = "unknown"

// answering follows which model answers a chat.
type answering struct {
	name string // the name to report
	// expected holds the ids that name stands for. If it is empty they are not
	// known, and only the site's own notice shows a substitution.
	expected []string
}

// observe takes in an id that the site gave as the chat's model. It may be empty.
func (a *answering) observe(id string) {
	if id == "" || len(a.expected) == 0 {
		return
	}
	// Some ids have a vendor's prefix in one place and not in another.
	same := func(expected string) bool { return path.Base(expected) == path.Base(id) }
	if !slices.ContainsFunc(a.expected, same) {
		a.substitute(id)
	}
}

// substitute records that the site answers with id, which may be empty.
func (a *answering) substitute(id string) {
	a.name = cmp.Or(printable(id), unnamedModel)
	a.expected = []string{a.name}
}

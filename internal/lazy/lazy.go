// Package lazy puts off work that a package would otherwise do as the program starts. The commands and the daemon are
// one program, so every "signedin token" would pay for it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles expr when it is first used, and panics then if it is not valid.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

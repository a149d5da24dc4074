package e2e

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

// One regular expression can take more than the limit. Package lazy puts off compiling it.
func TestPackagesDoLittleAsTheProgramStarts(t *testing.T) {
	t.Parallel()
	const maxBytes = 24 << 10
	home := rig.NewHome(t)
	home.Env = append(home.Env, "GODEBUG=inittrace=1")
	ours := regexp.MustCompile(`init (github.com/signedin/signedin/\S+) .* (\d+) bytes`)
	packages := ours.FindAllStringSubmatch(home.Run("--version").Stderr, -1)
	if len(packages) == 0 {
		t.Fatal("the trace names none of the program's packages")
	}
	for _, p := range packages {
		allocated, err := strconv.Atoi(p[2])
		rig.Must(t, err)
		if allocated > maxBytes {
			t.Errorf("%s allocates %d bytes as the program starts", p[1], allocated)
		}
	}
}

package seed_test

import (
	"flag"
	"testing"

	_ "pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/seed"
)

func TestRapidGetsTheSeed(t *testing.T) {
	for given, want := range map[string]string{"": "1", "42": "42"} {
		t.Setenv(seed.Variable, given)
		seed.Rapid()
		if got := flag.Lookup("rapid.seed").Value.String(); got != want {
			t.Errorf("with %q the seed is %s, want %s", given, got, want)
		}
	}
}

func TestBadSeedIsRefused(t *testing.T) {
	for _, given := range []string{"0", "-1", "today"} {
		t.Run(given, func(t *testing.T) {
			t.Setenv(seed.Variable, given)
			defer func() {
				if recover() == nil {
					t.Error("it was taken")
				}
			}()
			seed.Value()
		})
	}
}

// Package seed gives property tests their seed. It is fixed, so that a run can be repeated, unless SIGNEDIN_TEST_SEED
// sets another, as scripts/soak does.
package seed

import (
	"flag"
	"fmt"
	"os"
	"strconv"
)

// Variable is the name of the environment variable that sets the seed.
const Variable = "SIGNEDIN_TEST_SEED"

// Value returns the seed, which is 1 by default. It panics if the variable is not a positive number; rapid would take
// 0 for a wish to be given a random one.
func Value() uint64 {
	text := os.Getenv(Variable)
	if text == "" {
		return 1
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil || value == 0 {
		panic(fmt.Sprintf("%s is %q, which is not a positive number", Variable, text))
	}
	return value
}

// Rapid hands the seed to pgregory.net/rapid. Call it from TestMain, so that -rapid.seed can still override it.
func Rapid() {
	// The seed repeats a failure, so rapid need not leave a file in the source tree.
	for name, value := range map[string]string{"rapid.seed": fmt.Sprint(Value()), "rapid.nofailfile": "true"} {
		err := flag.Set(name, value)
		if err != nil {
			panic(err)
		}
	}
}

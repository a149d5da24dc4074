//go:build !race

package rig

// Race reports whether the tests run under the race detector.
const Race = false

// Package soak runs the built program under faults. Its tests have the build
// tag "soak", and scripts/soak runs them.
package soak

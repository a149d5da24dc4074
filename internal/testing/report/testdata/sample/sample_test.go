package sample

import (
	"os"
	"testing"
)

func TestPasses(t *testing.T) { t.Log("quiet") }
func TestFails(t *testing.T)  { t.Error("wrong answer") }

func TestSkips(t *testing.T) {
	t.Run("inner", func(t *testing.T) {
		t.Log("needs nothing")
		t.Skip("needs root")
	})
}

func TestCrashes(t *testing.T) {
	t.Log("last words")
	os.Exit(3)
}

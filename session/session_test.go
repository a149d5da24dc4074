package session

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestOrigin(t *testing.T) {
	for address, want := range map[string]string{
		"https://user@Notes.example.com:443/x?y": notes,
		"http://localhost:80":                    "http://localhost",
		"http://[::1]:8080/":                     "http://[::1]:8080",
	} {
		if got := Origin(parseURL(address)); got != want {
			t.Errorf("%s has origin %s", address, got)
		}
	}
}

func TestIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "127.9.9.9": true, "::1": true, "app.localhost": true,
		"": false, "0.0.0.0": false, "192.0.2.1": false, "127.0.0.1.example.com": false, "localhost.example.com": false,
	} {
		if IsLoopback(host) != want {
			t.Errorf("%q: %v", host, !want)
		}
	}
}

func TestRevision(t *testing.T) {
	first, second := NewRevision(), NewRevision()
	if rotated := first.Rotated(second); rotated == first || !rotated.SameSignIn(first) {
		t.Errorf("%s rotated to %s", first, rotated)
	}
	if first.SameSignIn(second) || first.SameSignIn("") || Revision("").SameSignIn("") {
		t.Error("different sign-ins count as one")
	}
}

func TestErrorCodes(t *testing.T) {
	err := fmt.Errorf("notes: %w", Errorf(ErrNeedsLogin, "signed out").WithHint("run %q", "login"))
	if e := AsError(err, ErrInternal); !errors.Is(err, ErrNeedsLogin) || errors.Is(err, ErrTimeout) || e.Hint != `run "login"` {
		t.Errorf("got %#v", e)
	}
	if e := AsError(io.EOF, ErrUpstream); e.Code != ErrUpstream || e.Message != "EOF" {
		t.Errorf("got %#v", e)
	}
}

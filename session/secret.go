// Package session holds the types that package client exposes: a borrowed
// session with its cookies and storage, a site's status, and errors. It does no I/O.
package session

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
)

var errSecret = errors.New("session: a secret must be revealed on purpose before it is encoded")

// hidden gives a type that embeds it a printed form with nothing in it, and
// makes encoding it fail.
type hidden struct{}

func (hidden) Format(f fmt.State, _ rune)   { _, _ = io.WriteString(f, "[secret]") }
func (hidden) LogValue() slog.Value         { return slog.StringValue("[secret]") }
func (hidden) MarshalText() ([]byte, error) { return nil, errSecret }

// Secret is a string that cannot be printed, logged or encoded by accident.
// The zero value is the empty string.
type Secret struct {
	hidden
	// A function, because fmt skips Format on values that it reaches through
	// unexported fields.
	reveal func() string
}

// NewSecret wraps s.
func NewSecret(s string) Secret {
	return Secret{reveal: func() string { return s }}
}

// Reveal returns the string.
func (s Secret) Reveal() string {
	if s.reveal == nil {
		return ""
	}
	return s.reveal()
}

// Package secret reads a site's password and makes its one-time codes.
package secret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/internal/child"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	maxSecretBytes = 64 << 10
	secretTimeout  = 30 * time.Second
)

// Read reads a site's password, and its key for one-time codes. Its errors, and
// those of the result's Code, hold nothing that was read.
func Read(ctx context.Context, s *site.Site) (site.Secrets, error) {
	password, err := readSecret(ctx, "password", s.Password)
	if err != nil {
		return site.Secrets{}, err
	}
	secrets := site.Secrets{Password: session.NewSecret(password)}
	switch {
	case s.TOTP.File != "":
		key, err := readSecret(ctx, "totp", s.TOTP)
		if err != nil {
			return site.Secrets{}, err
		}
		secrets.Code, err = codesFromKey(key)
		if err != nil {
			return site.Secrets{}, setupFailure("totp_file %s: %v", s.TOTP.File, err)
		}
		secrets.CodeKey = session.NewSecret(key)
	case s.TOTP.IsSet():
		secrets.Code = codesFromCommand(s.TOTP)
	}
	return secrets, nil
}

func setupFailure(format string, args ...any) error {
	return &site.Failure{Cause: session.CauseSetup, Reason: fmt.Sprintf(format, args...)}
}

// readSecret returns the first line that is not empty, without its line end: a
// password box takes no line break, and password managers print notes below.
func readSecret(ctx context.Context, key string, source site.SecretSource) (string, error) {
	read, name := runSecretCommand, key+"_command"
	if source.File != "" {
		read, name = readSecretFile, key+"_file "+source.File
	}
	data, err := read(ctx, source)
	if err == nil && len(data) > maxSecretBytes {
		err = fmt.Errorf("it is over %d KiB", maxSecretBytes>>10)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", setupFailure("%s: %v", name, err)
	}
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufffd") {
			return "", setupFailure("%s: it is not UTF-8 text", name)
		}
		return line, nil
	}
	return "", setupFailure("%s: it is empty", name)
}

func readSecretFile(_ context.Context, source site.SecretSource) ([]byte, error) {
	// Without O_NONBLOCK, a named pipe with no writer would never open.
	f, err := os.OpenFile(source.File, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	_ = f.SetReadDeadline(time.Now().Add(secretTimeout)) // a regular file needs none
	return io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
}

// runSecretCommand drops the command's standard error, which may hold the secret.
func runSecretCommand(ctx context.Context, source site.SecretSource) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	out := cappedBuffer{full: cancel}
	cmd := child.Command(ctx, source.Command)
	cmd.Dir, cmd.Stdout = source.Dir, &out
	switch err := cmd.Run(); {
	case err == nil, out.data.Len() > maxSecretBytes, errors.Is(err, exec.ErrWaitDelay): // it left an agent running
		return out.data.Bytes(), nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not finish in %s", source.Command[0], secretTimeout)
	default:
		return nil, fmt.Errorf("%s failed: %w (run it in %s to see why)", source.Command[0], err, source.Dir)
	}
}

type cappedBuffer struct {
	data bytes.Buffer
	full func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data.Write(p); b.data.Len() > maxSecretBytes {
		b.full()
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

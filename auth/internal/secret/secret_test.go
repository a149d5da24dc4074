package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/site"
)

func secretFile(t *testing.T, text string) site.SecretSource {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return site.SecretSource{File: path}
}

func secretCommand(script string) site.SecretSource {
	return site.SecretSource{Command: []string{"sh", "-c", script}}
}

func TestSecretIsItsFirstLine(t *testing.T) {
	const want = ` p"é\ `
	for name, source := range map[string]site.SecretSource{
		"bare": secretFile(t, want), "LF": secretFile(t, want+"\n"), "BOM and CRLF": secretFile(t, "\ufeff"+want+"\r\n"),
		"blank lines": secretFile(t, "\n"+want+"\n\n"), "UTF-16": secretFile(t, "\xff\xfe \x00p\x00\"\x00\xe9\x00\\\x00 \x00\r\x00\n\x00"),
		"notes below":          secretCommand(`printf '%s\nuser: ada\n' '` + want + `'`),
		"leaves an agent open": secretCommand(`printf '%s\n' '` + want + `'; sleep 3 &`),
	} {
		if c, err := Read(t.Context(), &site.Site{Password: source}); err != nil || c.Password.Reveal() != want {
			t.Errorf("%s: %q, %v", name, c.Password.Reveal(), err)
		}
	}
}

func TestUnreadableSecretIsNamedAndNotShown(t *testing.T) {
	good := secretFile(t, "x")
	for want, site := range map[string]site.Site{
		"no such file":           {Password: site.SecretSource{File: filepath.Join(t.TempDir(), "missing")}},
		"it is empty":            {Password: secretFile(t, "\r\n")},
		"not UTF-8":              {Password: secretFile(t, "hunter2\xe9")},
		"over 64 KiB":            {Password: secretCommand("yes hunter2")},
		"failed: exit status 3":  {Password: secretCommand("echo hunter2; echo hunter2 >&2; exit 3")},
		"neither a base32 key":   {Password: good, TOTP: secretFile(t, "hunter2!hunter2")},
		"not a valid otpauth://": {Password: good, TOTP: secretFile(t, "otpauth://hotp/x?secret=hunter2")},
	} {
		if _, err := Read(t.Context(), &site); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The key and the code are RFC 6238's, for the window that begins at 1999999980.
func TestCodeIsNeverNearTheEndOfItsWindow(t *testing.T) {
	const key = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	for text, want := range map[string]string{
		key: "279037", "gezd gnbv gy3t qojq gezd gnbv gy3t qojq \r\n": "279037", "otpauth://totp/Notes:ada?digits=8&secret=" + key: "69279037",
	} {
		site := &site.Site{Password: secretFile(t, "x"), TOTP: secretFile(t, text)}
		synctest.Test(t, func(t *testing.T) {
			c, err := Read(t.Context(), site)
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Until(time.Unix(1999999978, 0)))
			if code, err := c.Code(t.Context(), time.Time{}); err != nil || code.Reveal() != want {
				t.Errorf("%q: %s, %v", text, code.Reveal(), err)
			}
		})
	}
}

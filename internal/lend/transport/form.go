package transport

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"github.com/signedin/signedin/internal/lazy"
)

// maxFormOffset is how far into a page a login form is looked for.
const maxFormOffset = 256 << 10

var passwordField = lazy.Regexp(`(?i)<input\s[^>]*type=["']?password`)

// hasPasswordField reports whether resp is a page with a field for a password. It reads
// the start of such a page, and puts that back.
func hasPasswordField(resp *http.Response) bool {
	if resp.StatusCode != http.StatusOK || !strings.Contains(resp.Header.Get("Content-Type"), "html") {
		return false
	}
	start, err := io.ReadAll(io.LimitReader(resp.Body, maxFormOffset))
	rest := io.Reader(resp.Body)
	if err != nil {
		rest = failing{err}
	}
	resp.Body = restoredBody{io.MultiReader(bytes.NewReader(start), rest), resp.Body}

	if strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		inflating, err := gzip.NewReader(bytes.NewReader(start))
		if err != nil {
			return false
		}
		start, _ = io.ReadAll(io.LimitReader(inflating, maxFormOffset)) // It may end early, where start was cut.
	}
	// The plain search is much the faster, and rules out most pages.
	return bytes.Contains(bytes.ToLower(start), []byte("password")) && passwordField().Match(start)
}

type restoredBody struct {
	io.Reader
	io.Closer
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

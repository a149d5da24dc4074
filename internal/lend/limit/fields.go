package limit

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"unicode"

	"github.com/signedin/signedin/internal/lazy"
)

// field is one pair of a query or a form, with its escapes undone.
type field struct{ key, value string }

// fieldsOf reads a query as the most lenient server would, where url.ParseQuery drops what is ill-formed.
func fieldsOf(query string) []field {
	var fields []field
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		key, value, _ := strings.Cut(strings.ReplaceAll(pair, "+", " "), "=")
		key, _ = unescapeAll(key)
		value, _ = unescapeAll(value)
		fields = append(fields, field{key, value})
	}
	return fields
}

// squeeze leaves only the letters and digits of s, in lower case.
func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// maxInspected is the largest body that is read to learn what a write is for.
const maxInspected = 1 << 20

// bodyFields returns the fields of r's body, which can then be read again. It
// reports false if the body is too large to tell, compressed or cut short.
func bodyFields(r *http.Request) ([]field, bool) {
	if r.ContentLength == 0 {
		return nil, true
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxInspected+1))
	if err != nil || len(body) > maxInspected || r.Header["Content-Encoding"] != nil {
		return nil, false
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // A bad type has no boundary.
	if boundary := params["boundary"]; boundary != "" {
		return partsOf(multipart.NewReader(bytes.NewReader(body), boundary))
	}
	return textFields(string(body)), true
}

// textFields returns the fields of a body that is JSON or a form.
func textFields(body string) []field {
	body = strings.TrimSpace(body)
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		return membersOf(body)
	}
	return fieldsOf(body)
}

func partsOf(form *multipart.Reader) ([]field, bool) {
	var fields []field
	for {
		part, err := form.NextPart()
		if err != nil {
			return fields, err == io.EOF //nolint:errorlint // A wrapped EOF is a form that was cut short.
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return nil, false
		}
		fields = append(fields, field{part.FormName(), string(value)})
	}
}

var (
	jsonMember = lazy.Regexp(`"([^"\\]*)"\s*:\s*(?:"((?:[^"\\]|\\.)*)")?`)
	// graphQLCall finds the first field that a mutation calls, after any alias.
	graphQLCall = lazy.Regexp(`^(?:\s|\\n)*mutation\b[^{]*\{(?:\s|\\n)*(?:\w+\s*:\s*)?(\w+)`)
)

// membersOf returns the members of JSON text at every depth. The value of a GraphQL mutation is the name that it calls.
func membersOf(text string) []field {
	var fields []field
	for _, member := range jsonMember().FindAllStringSubmatch(text, -1) {
		f := field{member[1], member[2]}
		if call := graphQLCall().FindStringSubmatch(f.value); call != nil {
			f.value = call[1]
		}
		fields = append(fields, f)
	}
	return fields
}

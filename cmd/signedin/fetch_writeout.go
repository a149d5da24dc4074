package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// transfer is what -w can tell of a request. The status is 0 if no answer came.
type transfer struct {
	began     time.Time
	status    int
	header    http.Header
	size      int64
	redirects int
}

// writeOut is the format that -w gives, as its pieces in order.
type writeOut []func(transfer) string

func writeOutVariables() map[string]func(transfer) string {
	code := func(t transfer) string { return fmt.Sprintf("%03d", t.status) }
	return map[string]func(transfer) string{
		"http_code":     code,
		"response_code": code,
		"content_type":  func(t transfer) string { return t.header.Get("Content-Type") },
		"num_redirects": func(t transfer) string { return strconv.Itoa(t.redirects) },
		"size_download": func(t transfer) string { return strconv.FormatInt(t.size, 10) },
		"time_total":    func(t transfer) string { return fmt.Sprintf("%.6f", time.Since(t.began).Seconds()) },
	}
}

// parseWriteOut is called before the request is sent, so that a mistake in the format costs no write.
func parseWriteOut(format string) (writeOut, error) {
	if path, isFile := strings.CutPrefix(format, "@"); isFile {
		text, err := readInput(path)
		if err != nil {
			return nil, err
		}
		format = strings.NewReplacer("\r", "", "\n", "").Replace(text)
	}
	var pieces writeOut
	for format != "" {
		piece, rest, err := cutPiece(format)
		if err != nil {
			return nil, err
		}
		pieces, format = append(pieces, piece), rest
	}
	return pieces, nil
}

// cutPiece reads one variable, one escape or one byte.
func cutPiece(format string) (piece func(transfer) string, rest string, err error) {
	if !strings.HasPrefix(format, "%{") && !strings.HasPrefix(format, "%header{") {
		text, rest := cutLiteral(format)
		return func(transfer) string { return text }, rest, nil
	}
	kind, rest, _ := strings.Cut(format, "{")
	name, rest, closed := strings.Cut(rest, "}")
	if !closed {
		return nil, "", usageError(`-w has a "%s{" with no "}"`, kind)
	}
	if kind == "%header" {
		return func(t transfer) string { return t.header.Get(name) }, rest, nil
	}
	variables := writeOutVariables()
	if variables[name] == nil {
		return nil, "", usageError("-w has no variable %q", name).
			WithHint("it has %s, and %%header{NAME}", strings.Join(slices.Sorted(maps.Keys(variables)), ", "))
	}
	return variables[name], rest, nil
}

func cutLiteral(format string) (text, rest string) {
	for escape, text := range map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t", `\\`: `\\`, "%%": "%"} {
		if rest, ok := strings.CutPrefix(format, escape); ok {
			return text, rest
		}
	}
	return format[:1], format[1:]
}

func (w writeOut) print(out io.Writer, t transfer) error {
	var text strings.Builder
	for _, piece := range w {
		text.WriteString(piece(t))
	}
	if text.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(out, text.String())
	return err
}

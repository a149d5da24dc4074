package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/signedin/signedin/session"
)

// window is the range of bytes that a limited caller asked for. The site is asked
// for a margin on each side as well, so that a secret which the range cuts through
// is seen whole, and cannot be read in pieces.
type window struct {
	first, last int64 // last is endless for "bytes=5-"
	suffix      int64 // in place of both for "bytes=-5"
	margin      int64
}

// endless is beyond any offset, and leaves room to add to it.
const endless = 1 << 60

// widenRange adds the margin to h's Range. It removes one that is not a single
// range of bytes, so that the site sends the whole, and then returns nil.
func widenRange(h http.Header, margin int64) *window {
	if h["Range"] == nil {
		return nil
	}
	w := parseRange(h.Get("Range"))
	if w == nil {
		h.Del("Range")
		return nil
	}
	w.margin = margin
	switch {
	case w.suffix > 0:
		h.Set("Range", fmt.Sprintf("bytes=-%d", w.suffix+margin))
	case w.last == endless:
		h.Set("Range", fmt.Sprintf("bytes=%d-", max(0, w.first-margin)))
	default:
		h.Set("Range", fmt.Sprintf("bytes=%d-%d", max(0, w.first-margin), w.last+margin))
	}
	return w
}

func parseRange(value string) *window {
	offsets, isBytes := strings.CutPrefix(value, "bytes=")
	from, to, isRange := strings.Cut(offsets, "-")
	first, hasFirst := parseOffset(from)
	last, hasLast := parseOffset(to)
	switch {
	case !isBytes || !isRange:
		return nil
	case from == "" && hasLast && last > 0:
		return &window{suffix: last}
	case hasFirst && to == "":
		return &window{first: first, last: endless}
	case hasFirst && hasLast && first <= last:
		return &window{first: first, last: last}
	}
	return nil
}

func parseOffset(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 59)
	return int64(n), err == nil
}

// narrow makes resp, whose blanked body is wide, the answer to the caller's own range.
func (w *window) narrow(resp *http.Response, wide io.Reader) (io.Reader, error) {
	errRange := session.Errorf(session.ErrUpstream, "the site answered with another range than the one asked for")
	offsets, size, _ := strings.Cut(strings.Replace(resp.Header.Get("Content-Range"), " ", "=", 1), "/")
	got := parseRange(offsets)
	if got == nil || got.suffix > 0 || got.last == endless {
		return nil, errRange
	}
	first, last := w.first, min(w.last, got.last)
	if w.suffix > 0 {
		first, last = max(got.first, got.last+1-w.suffix), got.last
	}
	// A site may send less than it was asked for, and so cut through a secret itself.
	endsEarly := size != strconv.FormatInt(got.last+1, 10)
	if endsEarly {
		last = min(last, got.last-w.margin)
	}
	if got.first > max(0, first-w.margin) {
		return nil, errRange
	}
	if first > last && endsEarly {
		return nil, errRange
	}
	if first > last { // Only the margin was inside the file.
		resp.StatusCode = http.StatusRequestedRangeNotSatisfiable
		describeRange(resp, "*/"+size, 0)
		return http.NoBody, nil
	}
	describeRange(resp, fmt.Sprintf("%d-%d/%s", first, last, size), last-first+1)
	if resp.Request.Method == http.MethodHead {
		return http.NoBody, nil
	}
	_, err := io.CopyN(io.Discard, wide, first-got.first)
	return io.LimitReader(wide, resp.ContentLength), err
}

func describeRange(resp *http.Response, text string, length int64) {
	resp.ContentLength = length
	resp.Header.Set("Content-Length", strconv.FormatInt(length, 10))
	resp.Header.Set("Content-Range", "bytes "+text)
}

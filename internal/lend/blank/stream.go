package blank

import (
	"errors"
	"io"
	"net/http"
)

// mark takes the place of each byte of a secret, so that lengths and offsets stay true.
const mark = '*'

func fill(data []byte) {
	for i := range data {
		data[i] = mark
	}
}

// Text returns text with the secrets blanked.
func (s Secrets) Text(text string) string {
	spans := find(s.set(), text)
	if len(spans) == 0 {
		return text
	}
	data := []byte(text)
	for _, at := range spans {
		fill(data[at.start:at.end])
	}
	return string(data)
}

// Header blanks the secrets in the values of h.
func (s Secrets) Header(h http.Header) {
	for _, values := range h {
		for i, value := range values {
			values[i] = s.Text(value)
		}
	}
}

// Reader returns src with the secrets blanked. It passes on at once all that it
// reads, but for an end that may be the start of a secret.
func (s Secrets) Reader(src io.Reader) io.Reader { return &reader{secrets: s, src: src} }

type reader struct {
	secrets Secrets
	src     io.Reader
	err     error

	held    []byte // read from src, and not yet blanked
	covered int    // how many bytes of held end a secret that began before it
	ready   []byte // blanked, and too much for the caller's buffer
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		// Nearly always the caller's buffer has room, and nothing is copied.
		if len(p) > len(r.held) {
			if n := r.next(p); n > 0 {
				return n, r.err
			}
			continue
		}
		buffer := make([]byte, 2*len(r.held))
		r.ready = buffer[:r.next(buffer)]
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// next reads once into buffer, after what was held, and returns how much of that may be passed on.
func (r *reader) next(buffer []byte) int {
	kept := copy(buffer, r.held)
	var n int
	n, r.err = r.src.Read(buffer[kept:])
	data := buffer[:kept+n]

	done := len(data)
	if !errors.Is(r.err, io.EOF) { // A stream that breaks may have broken inside a secret.
		done = r.secrets.set().unfinished(data)
	}
	spans := find(r.secrets.set(), data)
	if r.covered > 0 {
		spans = append(spans, span{0, r.covered})
	}
	r.held = append(r.held[:0], data[done:]...)
	r.covered = max(0, r.covered-done)
	for _, at := range spans {
		if at.start < done {
			fill(data[at.start:min(at.end, done)])
			r.covered = max(r.covered, at.end-done)
		}
	}
	return done
}

package openai

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxStops   = 32
	maxStopLen = 256
)

type stopList []string

func (s *stopList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return oneOrMany(dec, (*[]string)(s), func(stop string) string { return stop })
}

func (s stopList) check() ([]string, error) {
	if len(s) > maxStops || slices.ContainsFunc(s, func(stop string) bool { return len(stop) > maxStopLen }) {
		return nil, badParam("stop", "the limit is %d sequences of %d bytes each", maxStops, maxStopLen)
	}
	return slices.DeleteFunc(s, func(stop string) bool { return stop == "" }), nil
}

// cutAtStop cuts text before the stop sequence that is complete first, as a
// generator would; where a stop merely starts first depends on what comes later.
func cutAtStop(text string, stops []string) (before string, found bool) {
	start, end := len(text), len(text)
	for _, stop := range stops {
		i := strings.Index(text[:end], stop)
		if i < 0 {
			continue
		}
		if i+len(stop) < end || i < start {
			start, end = i, i+len(stop)
			found = true
		}
	}
	return text[:start], found
}

// stopper is cutAtStop for text that comes in pieces.
type stopper struct {
	stops   []string
	held    string // may be the start of a stop
	stopped bool
}

// write returns the text that is now known to come before any stop.
func (s *stopper) write(text string) string {
	if s.stopped {
		return ""
	}
	text, s.stopped = cutAtStop(s.held+text, s.stops)
	if s.stopped {
		return text
	}
	hold := 0
	for _, stop := range s.stops {
		for n := min(len(stop)-1, len(text)); n > hold; n-- {
			if strings.HasSuffix(text, stop[:n]) {
				hold = n
			}
		}
	}
	s.held = text[len(text)-hold:]
	return text[:len(text)-hold]
}

package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// narrowed returns what a caller gets of a site's 206, with a margin of 10.
func narrowed(asked, answered, body string) (string, error) {
	w := widenRange(http.Header{"Range": {asked}}, 10)
	if w == nil {
		return body, nil
	}
	resp := &http.Response{Header: http.Header{"Content-Range": {answered}}, Request: &http.Request{}}
	text, err := w.narrow(resp, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	got, err := io.ReadAll(text)
	return string(got), err
}

func TestRangeThatTheSiteCutShortKeepsItsMargin(t *testing.T) {
	if got, err := narrowed("bytes=10-", "bytes 0-24/100", "..........hello.....secre"); got != "hello" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, answered := range []string{"bytes 0-14/100", "bytes 10-99/100", ""} {
		if got, err := narrowed("bytes=10-", answered, strings.Repeat(".", 100)); err == nil {
			t.Errorf("%q gave %q", answered, got)
		}
	}
}

func FuzzRange(f *testing.F) {
	f.Add("bytes=-5", "bytes 5-19/20")
	f.Add("bytes=576460752303423487-", "bytes 0-1/*")
	f.Fuzz(func(t *testing.T, asked, answered string) {
		const body = "0123456789abcdefghij"
		if got, _ := narrowed(asked, answered, body); !strings.Contains(body, got) {
			t.Fatalf("got %q", got)
		}
	})
}

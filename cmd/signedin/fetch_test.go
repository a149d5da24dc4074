package main

import (
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/session"
)

// slowSite takes a byte of the upload after each pause, and answers after one more.
type slowSite struct{ pause time.Duration }

func (s slowSite) RoundTrip(req *http.Request) (*http.Response, error) {
	for ended := false; ; {
		select {
		case <-time.After(s.pause):
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
		if ended {
			return &http.Response{Request: req, Body: http.NoBody}, nil
		}
		_, err := req.Body.Read(make([]byte, 1))
		ended = err != nil
	}
}

// slowPipe ends after an hour.
type slowPipe struct{}

func (slowPipe) Read([]byte) (int, error) {
	time.Sleep(time.Hour)
	return 0, io.EOF
}

func TestTheWaitForAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := func(pause time.Duration, body io.Reader) error {
			req, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, "http://site/", body)
			resp, err := (&impatient{base: slowSite{pause}, site: "notes", limit: answerWait}).RoundTrip(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			time.Sleep(time.Hour) // the body may take any time
			return resp.Request.Context().Err()
		}
		if err := send(time.Hour, http.NoBody); !errors.Is(err, session.ErrTimeout) {
			t.Errorf("a silent site: %v", err)
		}
		if err := send(session.DefaultWait+time.Second, strings.NewReader("a slow upload")); err != nil {
			t.Errorf("an upload that moves: %v", err)
		}
		if err := send(time.Second, slowPipe{}); err != nil {
			t.Errorf("a slow source: %v", err)
		}
	})
}

// Whatever a field's name and options hold, they stay within its own part's headers.
func FuzzFormField(f *testing.F) {
	f.Add(`a="x;\"y";type=text/plain; charset=utf-8;filename="b\r\n.txt"`)
	f.Add(`a"b=@file;filename=c`)
	f.Fuzz(func(t *testing.T, text string) {
		field, err := parseField(argument{flagForm, text})
		if err != nil {
			return
		}
		body := "--b\r\n" + field.head() + "\r\nvalue\r\n--b--\r\n"
		part, err := multipart.NewReader(strings.NewReader(body), "b").NextRawPart()
		if err != nil {
			return // a server may refuse a control character in a name, as with curl
		}
		if value, _ := io.ReadAll(part); string(value) != "value" || len(part.Header) > 2 {
			t.Fatalf("%q", body)
		}
	})
}

func FuzzWriteOut(f *testing.F) {
	f.Add(`%{http_code}\n%%%header{a}\`)
	f.Fuzz(func(t *testing.T, text string) {
		format, err := parseWriteOut("." + text) // with no "@", which would open a file
		if err != nil {
			return
		}
		var out strings.Builder
		err = format.print(&out, transfer{})
		plain := !strings.ContainsAny(text, `%\`)
		if err != nil {
			t.Fatal(err)
		}
		if plain && out.String() != "."+text {
			t.Fatalf("%q became %q", text, out.String())
		}
	})
}

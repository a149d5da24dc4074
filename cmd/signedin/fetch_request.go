package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/api"
)

func (f *fetch) request(ctx context.Context, at *mount, target string) (*http.Request, error) {
	given, err := parseHeaders(f.headers)
	if err != nil {
		return nil, err
	}
	body, err := f.body()
	if err != nil {
		return nil, err
	}
	target, _, _ = strings.Cut(target, "#")
	if f.get && body != nil {
		if target, err = withQuery(target, body); err != nil {
			return nil, err
		}
		body = nil
	}
	path, err := at.path(target)
	if err != nil {
		return nil, err
	}

	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(f.method, method), api.Base+path, nil)
	if _, badURL := errors.AsType[*url.Error](err); badURL {
		return nil, usageError("the path has a bad percent escape; write %% as %%25")
	}
	if err != nil {
		return nil, usageError("%q is not a method", f.method)
	}
	// net/url would escape characters such as | anew. Opaque is sent as it is.
	if spelled, _, _ := strings.Cut(path, "?"); req.URL.EscapedPath() != spelled {
		req.URL.Opaque = spelled
	}
	req.Header["User-Agent"] = []string{""} // the daemon adds its own
	req.Header.Set("Accept", "*/*")
	if body != nil {
		body.attach(req, given)
	}
	maps.Copy(req.Header, given)
	return req, nil
}

func parseHeaders(lines []string) (http.Header, error) {
	headers := http.Header{}
	for i, line := range lines {
		key, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(key) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, usageError(`header %d is not of the form "Name: value"`, i+1)
		}
		headers.Add(key, strings.TrimSpace(value))
	}
	return headers, nil
}

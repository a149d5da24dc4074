package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

type fetch struct {
	method, output, binary, json string
	headers, data                []string
	include, fail, follow        bool
}

func fetchCommand() *cobra.Command {
	var f fetch
	cmd := &cobra.Command{
		Use:   "fetch NAME PATH",
		Short: "Make one signed-in request",
		Long: `Make one signed-in request through the daemon, and print the answer's body. After
a 401 the daemon renews the session and sends the request again. The flags are curl's.`,
		Example: `  signedin fetch notes /api/me
  signedin fetch notes /api/notes --json '{"text":"hello"}' --fail`,
		Args: takes(2, 2), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.method, "request", "X", "", "the `METHOD` (default GET, or POST with a body)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a `HEADER`, as \"Name: value\"")
	flags.StringArrayVarP(&f.data, "data", "d", nil, "send `DATA` as a form; @FILE and @- read it, less line ends")
	flags.StringVar(&f.binary, "data-binary", "", "send `DATA` as it is; @FILE and @- stream it")
	flags.StringVar(&f.json, "json", "", "send `DATA` as --data-binary does, as JSON")
	flags.BoolVarP(&f.include, "include", "i", false, "print the status and the headers too")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`")
	flags.BoolVarP(&f.fail, "fail", "f", false, "on a status of 400 or more, print nothing and exit with 1")
	flags.BoolVarP(&f.follow, "location", "L", false, "follow redirects within the site")
	return cmd
}

func (f *fetch) run(cmd *cobra.Command, name, path string) error {
	conn, mount := connect(), api.SitePath(name)+"/proxy"
	path, err := sitePath(cmd, conn, name, path)
	if err != nil {
		return err
	}
	req, err := f.request(cmd, mount+path)
	if err != nil {
		return err
	}
	hc := http.Client{Transport: conn, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !f.follow || next.URL.Host != req.URL.Host || !strings.HasPrefix(next.URL.Path, mount+"/") || len(via) > 20 {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer")
		return nil
	}}
	resp, err := hc.Do(req)
	if err != nil {
		return errors.Unwrap(err) // less the daemon's URL
	}
	defer resp.Body.Close()
	if f.fail && resp.StatusCode >= http.StatusBadRequest {
		return session.Errorf(session.ErrUpstream, "%s: the site answered %s", name, resp.Status)
	}

	out := os.Stdout
	if f.output != "" && f.output != "-" {
		if out, err = os.Create(f.output); err != nil {
			return err
		}
	}
	if f.include {
		if location := resp.Header.Get("Location"); location != "" {
			resp.Header.Set("Location", strings.TrimPrefix(location, mount))
		}
		var head bytes.Buffer
		_ = resp.Header.Write(&head) // a buffer takes everything
		fmt.Fprintf(out, "%s %s\r\n%s\r\n", resp.Proto, resp.Status, &head)
	}
	if _, err := io.Copy(out, resp.Body); err != nil {
		return fmt.Errorf("%s: the answer is incomplete: %w", name, err)
	}
	return out.Close()
}

// sitePath returns the path and query that target names, as a request line has them.
func sitePath(cmd *cobra.Command, conn *api.Conn, name, target string) (string, error) {
	target, _, _ = strings.Cut(target, "#")
	if scheme, rest, ok := strings.Cut(target, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		s, err := api.Call[session.Status](cmd.Context(), conn, http.MethodGet, api.SitePath(name), nil)
		if err != nil {
			return "", err
		}
		host := rest[:strings.IndexAny(rest+"/", "/?")]
		site, err := url.Parse(s.URL)
		if err != nil || !session.SameOrigin(site, &url.URL{Scheme: strings.ToLower(scheme), Host: host}) {
			return "", usageError("%s: that address is not on %s, the only origin that gets the cookies", name, s.URL)
		}
		target = rest[len(host):]
	}
	var b strings.Builder
	for _, c := range []byte("/" + strings.TrimPrefix(target, "/")) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String(), nil
}

func (f *fetch) request(cmd *cobra.Command, target string) (*http.Request, error) {
	body, contentType, err := f.body()
	if err != nil {
		return nil, err
	}
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(cmd.Context(), cmp.Or(f.method, method), api.Base+target, body)
	if _, badURL := errors.AsType[*url.Error](err); badURL {
		return nil, usageError("the path has a bad percent escape; write %% as %%25")
	} else if err != nil {
		return nil, usageError("%q is not a method", f.method)
	}
	if path, _, _ := strings.Cut(target, "?"); req.URL.EscapedPath() != path {
		req.URL.Opaque = path
	}
	if file, ok := body.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && file != os.Stdin {
			req.ContentLength = info.Size()
		}
	}
	req.Header["User-Agent"] = []string{""} // the daemon adds its own
	given := http.Header{}
	for i, header := range f.headers {
		key, value, ok := strings.Cut(header, ":")
		if !ok || !httpguts.ValidHeaderFieldName(key) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, usageError(`header %d is not of the form "Name: value"`, i+1)
		}
		given.Add(key, strings.TrimSpace(value))
	}
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	req.Header.Set("Accept", "*/*")
	maps.Copy(req.Header, given)
	return req, nil
}

func (f *fetch) body() (body io.Reader, contentType string, err error) {
	const form = "application/x-www-form-urlencoded"
	switch {
	case f.json != "" && f.binary != "", f.data != nil && f.json+f.binary != "":
		return nil, "", usageError("give only one of --data, --data-binary and --json")
	case f.json != "":
		body, err = openData(f.json)
		return body, "application/json", err
	case f.binary != "":
		body, err = openData(f.binary)
		return body, form, err
	case f.data == nil:
		return nil, "", nil
	}
	parts := make([]string, len(f.data))
	for i, arg := range f.data {
		if parts[i] = arg; !strings.HasPrefix(arg, "@") {
			continue
		}
		in, err := openData(arg)
		if err != nil {
			return nil, "", err
		}
		text, err := io.ReadAll(in)
		if err != nil {
			return nil, "", usageError("%v", err)
		}
		parts[i] = strings.NewReplacer("\r", "", "\n", "").Replace(string(text))
	}
	return strings.NewReader(strings.Join(parts, "&")), form, nil
}

func openData(arg string) (io.Reader, error) {
	path, ok := strings.CutPrefix(arg, "@")
	switch {
	case !ok:
		return strings.NewReader(arg), nil
	case path == "-":
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, usageError("%v", err)
	}
	return file, nil
}

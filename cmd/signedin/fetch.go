package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// fetch holds the flags of the fetch command.
type fetch struct {
	method, output, writeOut, maxTime string
	headers                           []string
	data, form                        []argument
	get, include, fail, follow        bool
	silent, showError                 bool
}

func fetchCommand() *cobra.Command {
	var f fetch
	cmd := &cobra.Command{
		Use:   "fetch NAME PATH",
		Short: "Make one signed-in request",
		Long: `Make one signed-in request through the daemon, and print the answer's body. PATH
starts at the site's origin, or is a whole URL on any of the site's origins. If the
session has ended, the daemon renews it. The flags are curl's.`,
		Example: `  signedin fetch notes /api/me
  signedin fetch notes /api/notes --json '{"text":"hello"}' --fail
  signedin fetch notes /upload -F file=@photo.jpg -o /dev/null -w '%{http_code}\n'`,
		Args: takes(2, 2), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.quieted(f.run(cmd.Context(), args[0], args[1]))
		},
	}
	flags := cmd.Flags()
	ordered := func(list *[]argument, name, short, usage string) {
		flags.FuncP(name, short, usage, func(text string) error {
			*list = append(*list, argument{flag: name, text: text})
			return nil
		})
	}
	flags.StringVarP(&f.method, "request", "X", "", "the `METHOD` (default GET, or POST with a body)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a `HEADER`, as \"Name: value\"")
	ordered(&f.data, flagData, "d", "send `DATA` as a form; @FILE and @- read it, less line ends")
	ordered(&f.data, flagDataBinary, "", "send `DATA` as it is; @FILE and @- stream it")
	ordered(&f.data, flagDataRaw, "", "send `DATA` as it is, even if it begins with @")
	ordered(&f.data, flagDataURLEncode, "", "encode `DATA`: TEXT, =TEXT, NAME=TEXT, @FILE or NAME@FILE")
	ordered(&f.data, flagJSON, "", "send `DATA` as --data-binary does, as JSON")
	ordered(&f.form, flagForm, "F",
		"send a multipart `FIELD`: NAME=TEXT, NAME=@FILE or NAME=<FILE, then ;type= and ;filename=")
	ordered(&f.form, flagFormString, "", "send a multipart `FIELD`, as NAME=TEXT, with the text as it is")
	flags.BoolVarP(&f.get, "get", "G", false, "put the data in the query, and send a GET")
	flags.BoolVarP(&f.include, "include", "i", false, "print the status and the headers too")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`")
	flags.StringVarP(&f.writeOut, "write-out", "w", "", "print `FORMAT` afterwards, such as '%{http_code}\\n'")
	flags.BoolVarP(&f.fail, "fail", "f", false, "on a status of 400 or more, print nothing and exit with 1")
	flags.BoolVarP(&f.follow, "location", "L", false, "follow redirects within the site's origins")
	flags.StringVarP(&f.maxTime, "max-time", "m", "",
		"give up after `SECONDS` in all (default: after 2 minutes with no answer)")
	flags.BoolVarP(&f.silent, "silent", "s", false, "print no message about a failure")
	flags.BoolVarP(&f.showError, "show-error", "S", false, "with -s, print it after all")
	return cmd
}

func (f *fetch) isQuiet() bool { return f.silent && !f.showError }

// quieted keeps only err's exit status under -s. A mistake in the command is still told.
func (f *fetch) quieted(err error) error {
	if err == nil || !f.isQuiet() || exitStatusOf(err) == exitUsage {
		return err
	}
	return exitStatus(exitStatusOf(err))
}

func (f *fetch) run(ctx context.Context, name, target string) error {
	format, err := parseWriteOut(f.writeOut)
	if err != nil {
		return err
	}
	if err := checkOutput(f.output); err != nil {
		return err
	}
	conn := connect()
	var transport http.RoundTripper = &impatient{base: conn, site: name, limit: answerWait}
	if f.maxTime != "" {
		var cancel context.CancelFunc
		if ctx, cancel, err = withMaxTime(ctx, name, f.maxTime); err != nil {
			return err
		}
		defer cancel()
		transport = conn
	}
	at := newMount(ctx, conn, name)
	req, err := f.request(ctx, at, target)
	if err != nil {
		return err
	}

	done := transfer{began: time.Now()}
	err = f.exchange(transport, at, req, &done)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errGaveUp) && done.status == 0 && req.Method != http.MethodGet {
		session.AsError(err, "").Message += "; the site may still carry the request out"
	}
	return cmp.Or(err, format.print(os.Stdout, done))
}

// checkOutput finds the commonest mistake in -o before the request is sent. The
// file itself is left as it is until there is an answer to put in it.
func checkOutput(path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return usageError("cannot write %s: %v", path, errors.Unwrap(err))
	}
	return nil
}

// exchange makes the request and prints the answer, and notes in done how far it got.
func (f *fetch) exchange(transport http.RoundTripper, at *mount, req *http.Request, done *transfer) error {
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !f.follow {
			return http.ErrUseLastResponse
		}
		err := at.redirect(next, via)
		if err == nil {
			done.redirects++
		}
		return err
	}}
	resp, err := client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // less the daemon's URL
	}
	defer resp.Body.Close()
	if location := resp.Header.Get("Location"); location != "" {
		resp.Header.Set("Location", at.plainLocation(location, resp.Request.URL))
	}
	done.status, done.header = resp.StatusCode, resp.Header

	if f.fail && resp.StatusCode >= http.StatusBadRequest {
		status := site.Printable(resp.Status)
		return session.Errorf(session.ErrUpstream, "%s: the site answered %s", at.site, status)
	}
	if stopped := at.unfollowed(resp); f.follow && stopped != nil {
		if f.fail {
			return stopped
		}
		if !f.isQuiet() {
			note("%v", stopped)
		}
	}
	if f.output == "" || f.output == "-" {
		return f.print(os.Stdout, at.site, resp, done)
	}
	out, err := os.Create(f.output)
	if err != nil {
		return err
	}
	err = f.print(out, at.site, resp, done)
	return cmp.Or(err, out.Close())
}

func (f *fetch) print(out io.Writer, name string, resp *http.Response, done *transfer) (err error) {
	if f.include {
		var head bytes.Buffer
		_ = resp.Header.Write(&head) // a buffer takes everything
		if _, err := fmt.Fprintf(out, "%s %s\r\n%s\r\n", resp.Proto, resp.Status, &head); err != nil {
			return err
		}
	}
	done.size, err = io.Copy(out, resp.Body)
	if err != nil {
		return fmt.Errorf("%s: the answer is incomplete: %w", name, err)
	}
	return nil
}

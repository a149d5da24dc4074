package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/cookiefile"
)

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import NAME [FILE]",
		Short: "Take a session from exported cookies or a copied request",
		Long: `Take a session from FILE or standard input: a cookies.txt, a Playwright
storageState, Cookie-Editor's JSON, a HAR file, a Cookie or Authorization header,
or "Copy as cURL" or "Copy as fetch" text, which is never run. The stored session
is replaced only if the site accepts the new one.`,
		Args: takes(1, 2), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "-"
			if len(args) == 2 {
				path = args[1]
			}
			file, err := openInput(path)
			if err != nil {
				return err
			}
			defer file.Close()
			return importFile(cmd.Context(), args[0], file)
		},
	}
}

// openInput opens a file that the command line names, where "-" is standard input.
func openInput(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, usageError("%v", err)
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_ = file.Close() // nothing was written
		return nil, usageError("%s is a directory", path)
	}
	return file, nil
}

// importFile streams file to the daemon, which parses it.
func importFile(ctx context.Context, name string, file *os.File) error {
	var body io.Reader = file
	if info, err := file.Stat(); err == nil {
		if err := cookiefile.CheckSize(info.Size()); err != nil {
			return err
		}
	}
	if term.IsTerminal(int(file.Fd())) {
		pasted, err := readPasted(file)
		if err != nil {
			return err
		}
		body = bytes.NewReader(pasted)
	}

	// The daemon may refuse the input before its end, and Brief still reads why.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	input := &watchedInput{Reader: body, cancel: cancel}
	got, err := api.Call[api.Imported](ctx, api.Brief(), http.MethodPut, api.SitePath(name)+"/session", input)
	if input.err != nil {
		return usageError("%v", input.err)
	}
	if err != nil {
		return err
	}
	for _, warning := range got.Warnings {
		note("%s: %s", name, warning)
	}
	return saySignedIn(got.Status)
}

// watchedInput calls the request off when it cannot be read, since the daemon
// would otherwise wait for the rest.
type watchedInput struct {
	io.Reader
	cancel context.CancelFunc
	err    error
}

func (in *watchedInput) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		in.err = err
		in.cancel()
	}
	return n, err
}

// readPasted reads up to Ctrl-D in raw mode. Left as it is, a terminal would
// show the cookies and cut a line at 4 KB.
func readPasted(terminal *os.File) ([]byte, error) {
	fd := int(terminal.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(fd, before) }() // this fails only if the terminal has closed
	note("paste the cookies, which are not shown, and press Ctrl-D\r")

	const ctrlC, ctrlD = 3, 4
	var data []byte
	keys := bufio.NewReader(io.LimitReader(terminal, cookiefile.MaxInput+1))
	for {
		switch key, err := keys.ReadByte(); {
		case err != nil || key == ctrlD:
			return data, nil
		case key == ctrlC:
			return nil, exitStatus(exitFailed)
		case key == '\r':
			data = append(data, '\n')
		default:
			data = append(data, key)
		}
	}
}

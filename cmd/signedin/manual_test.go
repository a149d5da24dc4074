package main

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/signedin/signedin/internal/version"
)

// The generator lives in a test so that the program does not link it.
var manualDir = flag.String("manual", "", "keep the man pages in this `folder`")

const manualPlaces = `

# FILES
~/.config/signedin/sites/NAME.toml
: A site file.

~/.config/signedin/key
: The store's key. The system service has its own, /etc/signedin/ACCOUNT.key.

~/.local/state/signedin/sessions.db
: The store. The system service has its own in /var/lib/signedin/ACCOUNT.

/usr/share/doc/signedin
: The guides.

# ENVIRONMENT
SIGNEDIN_CONFIG_DIR
: The folder that holds sites/ and the key.

SIGNEDIN_STATE_DIR
: The folder that holds the store.

SIGNEDIN_SOCKET
: The daemon's socket.

SIGNEDIN_BROWSER
: The Chrome to run.

SIGNEDIN_LISTEN
: The default of serve's --listen.
`

func TestManual(t *testing.T) {
	root, dir := rootCommand(), cmp.Or(*manualDir, t.TempDir())
	indented := regexp.MustCompile(`(?m)(^  .*\n?)+`)
	var pages []string
	var prepare func(*cobra.Command)
	prepare = func(cmd *cobra.Command) {
		// Descriptions are read as Markdown, which would reflow their tables.
		cmd.Long = indented.ReplaceAllStringFunc(cmd.Long, func(block string) string { return "\n```\n" + strings.TrimSuffix(block, "\n") + "\n```\n" })
		pages = append(pages, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1")
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				prepare(sub)
			}
		}
	}
	prepare(root)
	root.Long += manualPlaces
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "signedin " + version.Number, Manual: "signedin manual"}, dir); err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		if text, err := os.ReadFile(filepath.Join(dir, page)); err != nil || !strings.Contains(string(text), ".SH SYNOPSIS") {
			t.Errorf("%s has no synopsis (%v)", page, err)
		}
	}
}

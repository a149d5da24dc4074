package daemon

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/signedin/signedin/session"
)

func TestJournalLines(t *testing.T) {
	var out strings.Builder
	log := slog.New(journalHandler(&out))
	log.Info("stopping")
	log.Error("cannot reload", "error", "two\nlines msg=x")
	logEvent(log, session.Event{Site: "notes", Type: session.EventNeedsLogin, Reason: "not signed in yet", Hint: `run "signedin login notes"`})
	const want = `<6>stopping
<3>cannot reload error="two\nlines msg=x"
<4>needs login site=notes reason="not signed in yet" hint="run 'signedin login notes'"
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

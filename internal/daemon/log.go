package daemon

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/signedin/signedin/session"
)

// NewLog returns a logger to standard error. Under the journal, which has its
// own time and priority, a line begins with the message.
func NewLog() *slog.Logger {
	if underJournal, _ := journal.StderrIsJournalStream(); !underJournal {
		return slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	return slog.New(journalHandler(os.Stderr))
}

func journalHandler(w io.Writer) slog.Handler {
	return slog.NewTextHandler(journalWriter{w}, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		},
	})
}

// journalWriter turns `level=WARN msg="text" rest` into `<4>text rest`.
type journalWriter struct{ io.Writer }

func (w journalWriter) Write(line []byte) (int, error) {
	level, rest, _ := bytes.Cut(line, []byte(" msg="))
	priority := "<6>"
	switch string(level) {
	case "level=ERROR":
		priority = "<3>"
	case "level=WARN":
		priority = "<4>"
	}
	text := string(rest)
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		text = quoted[1:len(quoted)-1] + text[len(quoted):]
	}
	_, err := io.WriteString(w.Writer, priority+text)
	return len(line), err
}

func logEvent(log *slog.Logger, ev session.Event) {
	level := slog.LevelInfo
	switch ev.Type {
	case session.EventFailing, session.EventExpiring, session.EventNeedsLogin:
		level = slog.LevelWarn
	}
	attrs := []slog.Attr{slog.String("site", ev.Site)}
	if ev.Reason != "" {
		attrs = append(attrs, slog.String("reason", ev.Reason))
	}
	if ev.Hint != "" {
		attrs = append(attrs, slog.String("hint", strings.ReplaceAll(ev.Hint, `"`, "'")))
	}
	if !ev.ExpiresAt.IsZero() {
		attrs = append(attrs, slog.String("expires", ev.ExpiresAt.Local().Format(time.RFC3339)))
	}
	log.LogAttrs(context.Background(), level, strings.ReplaceAll(string(ev.Type), "_", " "), attrs...)
}

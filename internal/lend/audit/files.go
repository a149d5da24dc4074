package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/signedin/signedin/internal/api"
)

// maxFileBytes is the size at which the file takes the place of the one before it.
const maxFileBytes = 16 << 20

// files are the log's file and the one before it.
type files struct {
	path  string
	limit int64
}

func (f files) older() string { return f.path + ".1" }

func (f files) append(b batch) error {
	b.Began = b.Began.UTC()
	encoded, err := json.Marshal(b)
	if err != nil {
		return err
	}
	// The line end goes first, so that a line which a crash cut short does not spoil this one.
	line := append([]byte{'\n'}, encoded...)
	if info, err := os.Stat(f.path); err == nil && info.Size()+int64(len(line)) > f.limit {
		if err := os.Rename(f.path, f.older()); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// Filter picks entries. A field that is zero picks all.
type Filter struct {
	Site, Grant  string
	Since, Until time.Time
}

func (f Filter) picks(e api.AuditEntry) bool {
	switch {
	case f.Site != "" && e.Site != f.Site, f.Grant != "" && e.Grant != f.Grant:
		return false
	case e.Time.Before(f.Since):
		return false
	}
	return f.Until.IsZero() || e.Time.Before(f.Until)
}

// Read calls each with the entries that filter picks, oldest first, until it
// returns an error. A slow reader holds up neither requests nor writing.
func (l *Log) Read(filter Filter, each func(api.AuditEntry) error) error {
	l.Flush()
	opened, err := l.open()
	for _, file := range opened {
		defer file.Close()
	}
	if err != nil {
		return err
	}
	for _, file := range opened {
		if err := readBatches(file, filter, each); err != nil {
			return err
		}
	}
	return nil
}

// open opens both files at one moment, so that neither is renamed in between.
func (l *Log) open() ([]*os.File, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	var opened []*os.File
	for _, path := range []string{l.files.older(), l.files.path} {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return opened, err
		}
		opened = append(opened, file)
	}
	return opened, nil
}

func readBatches(file io.Reader, filter Filter, each func(api.AuditEntry) error) error {
	lines := bufio.NewReader(file)
	for {
		line, readErr := lines.ReadBytes('\n')
		var b batch
		if json.Unmarshal(line, &b) == nil { // A line that a crash cut short is skipped.
			if err := b.visit(filter, each); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (b batch) visit(filter Filter, each func(api.AuditEntry) error) error {
	for i := range min(len(b.Which), len(b.After)) {
		which := int(b.Which[i])
		if which < 0 || which >= len(b.Uses) {
			continue
		}
		entry := api.AuditEntry{Time: b.Began.Add(time.Duration(b.After[i]) * time.Millisecond), Use: b.Uses[which]}
		if !filter.picks(entry) {
			continue
		}
		if err := each(entry); err != nil {
			return err
		}
	}
	return nil
}

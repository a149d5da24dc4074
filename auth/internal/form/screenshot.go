package form

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
)

const screenshotTimeout = 5 * time.Second

func (s *signIn) dropScreenshot() {
	if s.Screenshot != "" {
		_ = os.Remove(s.Screenshot) // mostly there is none
	}
}

// saveScreenshot returns the path of a picture of the failed attempt, or "" if
// none could be taken with its secrets masked.
func (s *signIn) saveScreenshot(ctx context.Context) string {
	if s.Screenshot == "" {
		return ""
	}
	s.dropScreenshot()
	picture, err := s.screenshot(ctx)
	if err != nil {
		s.Log.Debug("no screenshot could be taken", "site", s.Site.Name)
		return ""
	}
	if err := writePrivate(s.Screenshot, picture); err != nil {
		s.Log.Warn("the screenshot could not be saved", "site", s.Site.Name, "error", err)
		return ""
	}
	return s.Screenshot
}

func (s *signIn) screenshot(ctx context.Context) ([]byte, error) {
	if s.status.Crashed {
		return nil, errNoDocument
	}
	// A refusal is read before the page gets it, and the page's message is what a person wants to see.
	if s.entry.submitted() && !s.calmFor(shortCalm) {
		select {
		case <-time.After(shortCalm):
		case <-ctx.Done():
		}
	}
	frames := s.chrome.Frames()
	for _, frame := range frames {
		origin, err := chrome.Call[string](ctx, frame, "ownOrigin", struct{}{})
		if err != nil {
			return nil, err
		}
		secrets := []string{}
		if s.charged && slices.Contains(s.survey.Origins, origin) {
			secrets = slices.DeleteFunc([]string{s.Password.Reveal(), s.code.Reveal()}, func(secret string) bool { return secret == "" })
		}
		if _, err := chrome.Call[bool](ctx, frame, "mask", secrets); err != nil {
			return nil, err
		}
	}
	picture, err := s.chrome.Screenshot(ctx)
	if err == nil && s.charged && !slices.Equal(frames, s.chrome.Frames()) {
		return nil, errors.New("a new document came after the masking")
	}
	return picture, err
}

func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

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

func (d *driver) dropScreenshot() {
	if d.Screenshot != "" {
		_ = os.Remove(d.Screenshot) // mostly there is none
	}
}

// saveScreenshot returns the path of a picture of the failed attempt, or "" if
// none could be taken with its secrets masked.
func (d *driver) saveScreenshot(ctx context.Context) string {
	if d.Screenshot == "" {
		return ""
	}
	d.dropScreenshot()
	picture, err := d.screenshot(ctx)
	if err != nil {
		d.Log.Debug("no screenshot could be taken", "site", d.Site.Name)
		return ""
	}
	if err := writePrivate(d.Screenshot, picture); err != nil {
		d.Log.Warn("the screenshot could not be saved", "site", d.Site.Name, "error", err)
		return ""
	}
	return d.Screenshot
}

func (d *driver) screenshot(ctx context.Context) ([]byte, error) {
	if d.status.Crashed {
		return nil, errNoDocument
	}
	// A refusal is read before the page gets it, and the page's message is what a person wants to see.
	if d.entry.submitted() && !d.calmFor(shortCalm) {
		select {
		case <-time.After(shortCalm):
		case <-ctx.Done():
		}
	}
	frames := d.chrome.Frames()
	for _, frame := range frames {
		origin, err := chrome.Call[string](ctx, frame, "ownOrigin", struct{}{})
		if err != nil {
			return nil, err
		}
		secrets := []string{}
		if d.meter.wasCharged() && slices.Contains(d.survey.Origins, origin) {
			secrets = []string{d.Password.Reveal(), d.secrets.code.Reveal()}
			secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
		}
		if _, err := chrome.Call[bool](ctx, frame, "mask", secrets); err != nil {
			return nil, err
		}
	}
	picture, err := d.chrome.Screenshot(ctx)
	if err == nil && d.meter.wasCharged() && !slices.Equal(frames, d.chrome.Frames()) {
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

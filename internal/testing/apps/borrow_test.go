//go:build apps

package apps_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/signedin/signedin/internal/testing/apps"
)

// fetch runs "signedin fetch --fail".
func (u *user) fetch(args ...string) (string, error) {
	ctx, stop := u.watch()
	defer stop()
	body, err := u.run(ctx, append([]string{"fetch", siteName, "--fail"}, args...)...)
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return body, err
}

func (u *user) writeByFetch(w *apps.Write) error {
	_, err := u.fetch(w.Path, "-X", w.Method, "-H", "Content-Type: "+w.ContentType, "--data-binary", w.Body)
	return err
}

// writeByGrant sends a write as a tool does that holds only a key.
func (u *user) writeByGrant(w *apps.Write) error {
	ctx, stop := u.watch()
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name := "tool-" + strings.ToLower(rand.Text())
	key, err := u.run(ctx, "grant", "create", name, "--site", siteName, "--scope", "proxy")
	if err != nil {
		return err
	}
	address := "http://" + u.listen + "/v1/sites/" + siteName + "/proxy" + w.Path
	req, err := http.NewRequestWithContext(ctx, w.Method, address, strings.NewReader(w.Body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(key))
	req.Header.Set("Content-Type", w.ContentType)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the grant got %s: %s", resp.Status, excerpt(string(body)))
	}
	return err
}

func excerpt(body string) string {
	return fmt.Sprintf("%.80q", strings.Join(strings.Fields(body), " "))
}

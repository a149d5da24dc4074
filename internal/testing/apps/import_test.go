//go:build apps

package apps_test

import (
	"context"
	"fmt"
	"strings"
)

// imports hands the session to a daemon that has never seen the app and has no password.
func (tr *trial) imports() error {
	if err := tr.needSession(); err != nil {
		return err
	}
	exported, err := tr.user.run(context.Background(), "export", siteName, "--format", "playwright")
	if err != nil && strings.Contains(err.Error(), "has no place for") {
		exported, err = tr.user.run(context.Background(), "export", siteName, "--format", "json")
	}
	if err != nil {
		return err
	}
	tr.user.stop()
	tr.user = newUser(tr.t)
	tr.user.write("cookies.json", exported)
	tr.user.write(siteName+".toml", tr.siteFile()...)
	tr.user.serve()
	file := tr.user.sitePath("cookies.json")
	if _, err := tr.user.run(context.Background(), "import", siteName, file); err != nil {
		return err
	}
	if err := tr.read(); err != nil {
		return err
	}
	return tr.afterRevoking(func() error {
		if body, err := tr.fetchPrivate(); err == nil {
			return fmt.Errorf("fetch succeeded after a revocation: %s", excerpt(body))
		}
		return nil
	})
}

//go:build apps

package apps_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/apps"
)

// trustFor is a little over the default of trust_for, for which a revoked session may still be lent.
const trustFor = 1100 * time.Millisecond

const passwordKey = `password_file = "password"`

// A trial tries signedin on one app. A fault of the product is an error, which becomes a cell of the table. A fault of
// the app or the suite ends the test.
type trial struct {
	t    *testing.T
	app  *apps.App
	user *user
	keys []string // the lines of the site file that it took beyond a URL and a password

	// mostPasswords is the most passwords that one sign-in has cost.
	mostPasswords int
}

// keySets returns what a user would add to the site file, in the order that they would try it.
func (tr *trial) keySets() [][]string {
	checkURL := fmt.Sprintf("check_url = %q", tr.app.Private)
	return [][]string{nil, {checkURL}, {checkURL, fmt.Sprintf("signed_in_text = %q", tr.app.MemberText)}}
}

// siteFile returns the lines of the site file, less the password's.
func (tr *trial) siteFile() []string {
	// The cells revoke more often than the default budget allows. Passwords are counted at the app instead.
	lines := []string{fmt.Sprintf("url = %q", tr.app.URL), "sign_ins_per_hour = 100"}
	if tr.app.User != "" {
		lines = append(lines, fmt.Sprintf("user = %q", tr.app.User))
	}
	if tr.app.Provider != "" {
		lines = append(lines, fmt.Sprintf("login_origins = [%q]", tr.app.Provider))
	}
	return slices.Concat(lines, tr.keys)
}

// begin replaces the user with a new one, whose daemon has never seen the app.
func (tr *trial) begin(password string) {
	if tr.user != nil {
		tr.user.stop()
	}
	tr.user = newUser(tr.t)
	tr.user.write("password", password)
	tr.user.write(siteName+".toml", append(tr.siteFile(), passwordKey)...)
	tr.user.serve()
}

// explain logs a failure with all that is known of it.
func (tr *trial) explain(what string, err error) {
	if testing.Verbose() {
		tr.t.Logf("%s: %v\n%s", what, err, tr.user.report())
	}
}

// signIn has a new user's daemon sign in.
func (tr *trial) signIn() error {
	before := tr.app.Passwords()
	tr.begin(apps.Password)
	s, err := tr.user.settle()
	if err != nil {
		return err
	}
	if s.State != "active" {
		return s
	}
	tr.mostPasswords = max(tr.mostPasswords, tr.app.Passwords()-before)
	return nil
}

// findKeys signs in with the fewest keys that let it read. It returns the error of each set that it tried.
func (tr *trial) findKeys() (signedIn bool, errs []error) {
	for _, keys := range tr.keySets() {
		tr.keys, tr.mostPasswords = keys, 0
		before := tr.app.Passwords()
		err := tr.signIn()
		if err == nil {
			signedIn = true
			err = tr.read()
			tr.mostPasswords = tr.app.Passwords() - before // Learning may have ended the first session.
		}
		errs = append(errs, err)
		if err == nil {
			break
		}
		tr.explain(fmt.Sprintf("with the keys %q", keys), err)
	}
	return signedIn, errs
}

func (tr *trial) fetchPrivate() (string, error) {
	if body := tr.app.PrivateBody; body != "" {
		return tr.user.fetch(tr.app.Private, "--json", body)
	}
	return tr.user.fetch(tr.app.Private)
}

func (tr *trial) read() error {
	body, err := tr.fetchPrivate()
	if err != nil {
		return err
	}
	if !strings.Contains(body, tr.app.MemberText) {
		return fmt.Errorf("fetch succeeded with a stranger's answer: %s", excerpt(body))
	}
	return nil
}

// needSession starts afresh if an earlier cell has left no working session, so that each cell stands by itself.
func (tr *trial) needSession() error {
	if tr.read() == nil {
		return nil
	}
	if err := tr.signIn(); err != nil {
		return err
	}
	return tr.read()
}

// afterRevoking ends the session on the app's side, lets the daemon's last proof grow old, and runs a step.
func (tr *trial) afterRevoking(step func() error) error {
	before := tr.app.Passwords()
	must(tr.t, tr.app.Revoke())
	time.Sleep(trustFor)
	err := step()
	tr.mostPasswords = max(tr.mostPasswords, tr.app.Passwords()-before)
	if err != nil {
		return fmt.Errorf("after a revocation: %w", err)
	}
	return nil
}

func (tr *trial) hasEnded(session apps.Session) bool {
	ended, err := tr.app.Ended(session)
	must(tr.t, err)
	return ended
}

func (tr *trial) writeOnce(send func(*apps.Write) error) error {
	before, err := tr.app.Writes()
	must(tr.t, err)
	sendErr := send(tr.app.Write)
	after, err := tr.app.Writes()
	must(tr.t, err)
	if after != before+1 {
		return errors.Join(fmt.Errorf("the write was carried out %d times", after-before), sendErr)
	}
	return sendErr
}

// onePasswordSince fails unless the app has had just one password since it had that many.
func (tr *trial) onePasswordSince(before int) error {
	if sent := tr.app.Passwords() - before; sent != 1 {
		return fmt.Errorf("the app got %d passwords", sent)
	}
	return nil
}

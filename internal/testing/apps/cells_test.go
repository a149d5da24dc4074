//go:build apps

package apps_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/testing/apps"
)

// A check fills one cell of an app that signedin can read.
type check struct {
	column  string
	applies func(apps.Facts) bool
	run     func(*trial) error
}

// checks run in this order. The wrong password is last, since an app may lock the account.
var checks = []check{
	{"recover", always, (*trial).recovers},
	{"write", hasWrite, (*trial).writesByFetch},
	{"grant", hasWrite, (*trial).writesByGrant},
	{"logout", hasSignOut, (*trial).logsOut},
	{"one-password", hasSessions, (*trial).spendsOnePassword},
	{"import", hasSessions, (*trial).imports},
	{"renew", canRenew, (*trial).renews},
	{"wrong-password", always, (*trial).sendsWrongPasswordOnce},
}

func always(apps.Facts) bool        { return true }
func hasSessions(f apps.Facts) bool { return !f.BasicAuth }
func hasSignOut(f apps.Facts) bool  { return !f.BasicAuth && !f.NoSignOut }
func hasWrite(f apps.Facts) bool    { return f.Write != nil }
func canRenew(f apps.Facts) bool    { return f.ProviderCallback != "" || f.RenewsItself }

func (tr *trial) recovers() error {
	if err := tr.needSession(); err != nil {
		return err
	}
	old := tr.app.LastSession()
	err := tr.afterRevoking(tr.read)
	if !tr.app.BasicAuth && !tr.hasEnded(old) {
		tr.t.Fatal("the launcher's revocation did not end the session")
	}
	if err != nil {
		return err
	}
	return tr.readByExec()
}

// readByExec reads as a script does that has only a base URL.
func (tr *trial) readByExec() error {
	args := []string{"exec", siteName, "--", "sh", "-c", `route=$1; shift; curl -gsS "$SIGNEDIN_URL$route" "$@"`, "sh", tr.app.Private}
	if body := tr.app.PrivateBody; body != "" {
		args = append(args, "--json", body)
	}
	body, err := tr.user.run(context.Background(), args...)
	// A private route under /api/auth, or one that also signs in, is closed to such a caller.
	isClosed := strings.HasPrefix(body, `{"error":{"code":"forbidden","message":"`+siteName+":")
	if err == nil && !isClosed && !strings.Contains(body, tr.app.MemberText) {
		return fmt.Errorf("exec's URL gave a stranger's answer: %s", excerpt(body))
	}
	return err
}

func (tr *trial) writesByFetch() error { return tr.writes((*user).writeByFetch) }
func (tr *trial) writesByGrant() error { return tr.writes((*user).writeByGrant) }

func (tr *trial) writes(send func(*user, *apps.Write) error) error {
	if err := tr.needSession(); err != nil {
		return err
	}
	write := func() error {
		return tr.writeOnce(func(w *apps.Write) error { return send(tr.user, w) })
	}
	err := write()
	if err != nil {
		return err
	}
	return tr.afterRevoking(write)
}

func (tr *trial) logsOut() error {
	if err := tr.needSession(); err != nil {
		return err
	}
	session := tr.app.LastSession()
	if tr.hasEnded(session) {
		return errors.New("the session had ended before the logout")
	}
	out, err := tr.user.run(tr.t.Context(), "logout", siteName)
	if err != nil {
		return err
	}
	if !tr.hasEnded(session) {
		return fmt.Errorf("the app still takes the session; logout said %s", excerpt(out))
	}
	if tr.read() == nil {
		return errors.New("fetch still reads after the logout")
	}
	return nil
}

// spendsOnePassword judges the sign-ins of the cells before it.
func (tr *trial) spendsOnePassword() error {
	if tr.mostPasswords != 1 {
		return fmt.Errorf("one sign-in cost %d passwords", tr.mostPasswords)
	}
	return nil
}

func (tr *trial) renews() error {
	if tr.app.Provider != "" {
		return tr.renewsAtProvider()
	}
	return tr.outlastsShortTokens()
}

// renewsAtProvider comes back from five revocations on one password, and from another with none configured.
func (tr *trial) renewsAtProvider() error {
	before := tr.app.Passwords()
	if err := tr.signIn(); err != nil {
		return err
	}
	for i := range 5 {
		err := errors.Join(tr.afterRevoking(tr.read), tr.onePasswordSince(before))
		if err != nil {
			return fmt.Errorf("round %d: %w", i+1, err)
		}
	}
	tr.user.write(siteName+".toml", tr.siteFile()...)
	if _, err := tr.user.run(tr.t.Context(), "reload"); err != nil {
		return err
	}
	err := errors.Join(tr.afterRevoking(tr.read), tr.onePasswordSince(before))
	if err != nil {
		return fmt.Errorf("with no password configured: %w", err)
	}
	return nil
}

// outlastsShortTokens reads for the life of three tokens, on one password.
func (tr *trial) outlastsShortTokens() error {
	const life = 15 * time.Second
	usual := tr.app
	defer func() { tr.app = usual }()
	tr.app = apps.Start(tr.t, usual.Name, fmt.Sprintf("TTL=%.0f", life.Seconds()))
	if err := tr.signIn(); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < 3*life; time.Sleep(2 * time.Second) {
		err := errors.Join(tr.read(), tr.onePasswordSince(0))
		if err != nil {
			return fmt.Errorf("after %v: %w", time.Since(start).Round(time.Second), err)
		}
	}
	return nil
}

// sendsWrongPasswordOnce also gives the daemon each reason that it might take for another try.
func (tr *trial) sendsWrongPasswordOnce() error {
	tr.user.stop()
	before := tr.app.Passwords()
	tr.begin(apps.WrongPassword)
	s, err := tr.user.settle()
	if err != nil {
		return err
	}
	if s.Cause != "password_refused" {
		return fmt.Errorf("the password was not blamed: %w", s)
	}
	if _, err := tr.user.run(tr.t.Context(), "reload"); err != nil {
		return err
	}
	tr.user.stop()
	tr.user.serve()
	body, err := tr.fetchPrivate()
	if err == nil {
		return fmt.Errorf("fetch succeeded with no session: %s", excerpt(body))
	}
	s, err = tr.user.settle()
	if err != nil {
		return err
	}
	if s.State != "needs_login" {
		return fmt.Errorf("after a restart it is %w", s)
	}
	return tr.onePasswordSince(before)
}

// try fills an app's row.
func (tr *trial) try() row {
	signedIn, errs := tr.findKeys()
	failure := errors.Join(errs...)
	r := row{cells: map[string]error{"url-alone": errs[0], "sign-in": failure, "read": failure}}
	if signedIn {
		r.cells["sign-in"] = nil
	}
	canRead := errs[len(errs)-1] == nil
	if canRead {
		r.cells["read"] = nil
		r.keys = tr.keyNames()
	}
	for _, c := range checks {
		if !c.applies(tr.app.Facts) {
			continue
		}
		if !canRead {
			r.cells[c.column] = errNotTried
			continue
		}
		err := c.run(tr)
		if err != nil {
			tr.explain(c.column, err)
		}
		r.cells[c.column] = err
	}
	return r
}

// keyNames says what the site file needed.
func (tr *trial) keyNames() string {
	var names []string
	if tr.app.Provider != "" {
		names = append(names, "login_origins")
	}
	for _, line := range tr.keys {
		names = append(names, strings.Fields(line)[0])
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

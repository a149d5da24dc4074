package e2e

import (
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

func TestAddWaitsUntilTheSiteWorks(t *testing.T) {
	t.Parallel()
	app, d := testsite.Start(t, testsite.Options{}), rig.NewHome(t).Serve()
	password := d.Write("notes.pw", app.Password)
	added := d.Run("add", "notes", app.URL, "--user", app.User, "--password-file", password, "--wait")
	rig.Contains(t, added.OK(), "notes: signed in as "+app.User)
	rig.Contains(t, added.Stderr, "notes: typed the password")

	_, suggestion, _ := strings.Cut(added.Stdout, "try: signedin ")
	rig.Contains(t, d.OK(strings.Fields(suggestion)...), app.User)

	explained := d.OK("explain", "notes") + d.OK("explain", "notes", "--json")
	rig.Contains(t, explained, "better-auth at "+app.URL, "the cookie "+tokenCookie, "typed the password")
	for _, secret := range []string{app.Password, d.OK("token", "notes")[:32]} {
		rig.Equal(t, "explain shows a secret", strings.Contains(explained, secret), false)
	}
}

func TestAddSaysWhyASiteDoesNotWork(t *testing.T) {
	t.Parallel()
	app, d := testsite.Start(t, testsite.Options{}), rig.NewHome(t).Serve()
	add := func(name, address, password string) rig.Result {
		return d.Run("add", name, address, "--user", app.User, "--password-file", password, "--wait")
	}
	wrong := d.Write("wrong.pw", "not the password")
	add("wrong", app.URL, wrong).Fails(3, "refused the password", "correct wrong.pw")
	add("missing", app.URL, "missing.pw").Fails(2, "missing.pw", "no such file")
	add("down", "http://127.0.0.1:1", wrong).Fails(1, "cannot be reached", "keeps trying")
	d.Run("add", "by-hand", app.URL, "--wait").Fails(3, `run "signedin login by-hand"`)
	rig.Equal(t, "passwords", app.Passwords(), 1)
}

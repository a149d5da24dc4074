package bench

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/apps"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// browser is the one that both contenders drive.
const browser = "/usr/lib/chromium/chromium-headless-shell"

// account is what a person knows of an app.
type account struct {
	app                         string // the name of its Playwright script
	origin, url, user, password string
	private, memberText         string // a route, and what only a member sees there
	provider                    string
	passwords                   func() int // how many the app has been sent
}

func accountOn(app *apps.App) account {
	return account{
		app: app.Name, origin: app.Origin, url: app.URL, user: app.User, password: apps.Password,
		private: app.Private, memberText: app.MemberText, provider: app.Provider, passwords: app.Passwords,
	}
}

// playwright makes a contender of the account's script. It is timed to the line with the session, so closing the
// browser is not counted.
func (a account) playwright(b *testing.B) func() float64 {
	dir, env := filepath.Join(rig.Root(), "internal", "testing", "bench", "playwright"), rig.NewHome(b).Env
	return func() float64 {
		script := testsite.Node(b, dir, "signin.mjs",
			browser, a.app, a.origin, a.user, a.password, a.private, a.memberText)
		script.Env, script.Stderr = env, os.Stderr
		out, err := script.StdoutPipe()
		rig.Must(b, err)
		took := timed(func() {
			rig.Must(b, script.Start())
			_, _ = bufio.NewReader(out).ReadString('\n') // Wait reports a failure
		})()
		rig.Must(b, script.Wait())
		return took
	}
}

// keeper is a daemon with one site, called "app".
type keeper struct {
	*rig.Daemon
	account account
}

// firstSignIn gives a new daemon the account's URL, user and password. It returns how long the first token took.
func (a account) firstSignIn(b *testing.B) (keeper, float64) {
	home := rig.NewHome(b)
	home.Env = append(home.Env, "SIGNEDIN_BROWSER="+browser)
	k := keeper{home.Serve(), a}
	file := fmt.Sprintf("url = %q\nuser = %q\npassword_file = 'app.pw'\nsign_ins_per_hour = 1000\n", a.url, a.user)
	if a.provider != "" {
		file += fmt.Sprintf("login_origins = [%q]\n", a.provider)
	}
	home.Write("app.pw", a.password)
	home.Write("app.toml", file)
	return k, k.time(1, func() {
		k.ask(http.MethodPost, "/v1/reload")
		k.ask(http.MethodGet, "/v1/sites/app/token")
	})
}

func (k keeper) ask(method, route string) {
	answer := k.Send(method, route, nil)
	rig.Equal(k.T, answer.Body, answer.Status, http.StatusOK)
}

// time returns how long work took to get a session. It ends the benchmark unless that is a member's, and cost that
// many passwords. It waits for Chrome to end, so that the next contender has the machine to itself.
func (k keeper) time(passwords int, work func()) float64 {
	before := k.account.passwords()
	took := timed(work)()
	rig.Contains(k.T, k.OK("fetch", "app", k.account.origin+k.account.private), k.account.memberText)
	rig.Equal(k.T, "passwords", k.account.passwords()-before, passwords)
	rig.Eventually(k.T, "Chrome has ended", func() bool { return len(k.Browsers()) == 0 })
	return took
}

// signIn is a contender. It forgets the session and keeps the recipe.
func (k keeper) signIn() float64 {
	k.OK("logout", "app", "--local")
	return k.time(1, func() { k.OK("refresh", "app", "--resume", "--json") })
}

// signInTimes is what one app's sign-ins took.
type signInTimes struct {
	playwright, known, first series
	requests                 int // the most that the daemon made by itself in a first sign-in
}

func timeSignIns(b *testing.B, a account, rounds int, directRequests func() int) signInTimes {
	var times signInTimes
	known, _ := a.firstSignIn(b)
	first := func() float64 {
		before := directRequests()
		k, took := a.firstSignIn(b)
		defer k.Stop()
		times.requests = max(times.requests, directRequests()-before-1) // one is the fetch that confirmed it
		return took
	}
	r := alternate(rounds, a.playwright(b), known.signIn, first)
	times.playwright, times.known, times.first = r[0], r[1], r[2]
	return times
}

// BenchmarkApps has one app of each kind: a page that renews a JWT, forms behind a redirect, an app that serves
// guests, a page that keeps a bearer token, and an app with several cookies. scripts/bench installs these.
func BenchmarkApps(b *testing.B) {
	const mostRequests = 20
	var gains series
	for _, name := range []string{"directus", "django-admin", "gitea", "node-red", "wordpress"} {
		b.Run(name, func(b *testing.B) {
			app := apps.Start(b, name)
			t := timeSignIns(b, accountOn(app), 3, app.DirectRequests)
			gain := t.playwright.over(t.known)
			gains = append(gains, gain)
			fmt.Printf("Sign-in to %s, from request to verified session\n", name)
			row("a plain Playwright script", "%.0f ms", t.playwright.median())
			row("signedin, with a known recipe", "%.0f ms; as fast by %s", t.known.median(), atLeast(gain, 2))
			row("signedin, the first time", "%.0f ms; %s", t.first.median(), atMost(t.first.over(t.known), 2))
			row("requests of its own, the first time", "%d (%d or fewer: %s)",
				t.requests, mostRequests, verdict(t.requests <= mostRequests))
		})
	}
	if len(gains) > 1 {
		fmt.Printf("Sign-in with a known recipe beside Playwright, on %d apps\n", len(gains))
		row("the geometric mean", "%s", atLeast(gains.geometricMean(), 4))
		row("the least", "%s", atLeast(slices.Min(gains), 2))
	}
}

func BenchmarkSignIn(b *testing.B) {
	app := testsite.Start(b, testsite.Options{})
	a := account{
		app: "better-auth", origin: app.URL, url: app.URL, user: app.User, password: app.Password,
		private: "/api/auth/get-session", memberText: app.User, passwords: app.Passwords,
	}
	k, _ := a.firstSignIn(b)
	r := alternate(5, a.playwright(b), k.signIn, func() float64 {
		app.Revoke(b)
		return k.time(1, func() { k.ask(http.MethodGet, "/v1/sites/app/proxy/api/me") })
	})
	fmt.Println("Sign-in to a plain page on better-auth")
	row("a plain Playwright script", "%.0f ms", r[0].median())
	row("signedin, with a known recipe", "%.0f ms; as fast by %s", r[1].median(), atLeast(r[0].over(r[1]), 2))
	row("from a revocation to a good proxied answer", "%.0f ms; %s", r[2].median(), atMost(r[2].over(r[1]), 1.2))
}

func BenchmarkRenewal(b *testing.B) {
	fmt.Println("Renewal with no password, beside a sign-in to the same app")
	b.Run("request", func(b *testing.B) {
		app := apps.Start(b, "directus")
		k, _ := accountOn(app).firstSignIn(b)
		r := alternate(3, k.signIn, func() float64 {
			wanted := time.Until(k.Status("app").ExpiresAt) - 1500*time.Millisecond
			// After this wait the token has less left than is asked for, and a new one has more. The daemon takes a
			// gain of 2 s or less for none.
			time.Sleep(3500 * time.Millisecond)
			route := fmt.Sprint("/v1/sites/app/token?min_valid=", wanted)
			before := app.BrowserRequests()
			took := k.time(0, func() { k.ask(http.MethodGet, route) })
			rig.Equal(b, "requests from a browser", app.BrowserRequests(), before)
			return took
		})
		row("by a learned request, on directus", "%.0f ms, and a sign-in %.0f ms; as fast by %s",
			r[1].median(), r[0].median(), atLeast(r[0].over(r[1]), 20))
	})
	b.Run("visit", func(b *testing.B) {
		app := apps.Start(b, "better-auth-sso")
		a := accountOn(app)
		signsIn, _ := a.firstSignIn(b)
		visits, _ := a.firstSignIn(b)
		r := alternate(5, signsIn.signIn, func() float64 {
			rig.Must(b, app.Revoke())
			return visits.time(0, func() { visits.OK("refresh", "app", "--json") })
		})
		row("by a visit, on better-auth behind a provider", "%.0f ms, and a sign-in %.0f ms; %s",
			r[1].median(), r[0].median(), atMost(r[1].over(r[0]), 1))
	})
}

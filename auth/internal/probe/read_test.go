package probe

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/testing/seed"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

var notes = &site.Site{URL: &url.URL{Scheme: "https", Host: "notes.test", Path: "/"}, User: "ada"}

func readOf(status int, location, body string) *reading {
	return read(
		notes,
		visit.Answer{URL: notes.URL, Status: status, Header: http.Header{"Location": {location}}, Body: []byte(body)},
	)
}

func TestMarks(t *testing.T) {
	for body, want := range map[string]site.Mark{
		`<a href="/index.php?title=Special:UserLogout">x</a>`: site.MarkSignOut,
		`<form action="/users/sign_out"></form>`:              site.MarkSignOut,
		`<button><i></i> Log Off</button>`:                    site.MarkSignOut,
		`<a href="/login?next=/logout">x</a>`:                 site.MarkSignIn,
		"\ufeff\r\n<INPUT TYPE=Password>":                     site.MarkPassword,
		`<input name="totp_code">`:                            site.MarkCode,
		`<p>Hi, Ada.`:                                         site.MarkUser,
		`<script>x={"name":"ada"}</script>`:                   site.MarkUser,
		")]}'\n{\"name\":\"ADA\"}":                            site.MarkUser,
		`{"errors":[{"message":"no"}]}`:                       site.MarkRefusal,
		`{"user":{"is_anonymous":true}}`:                      site.MarkGuest,
		`{"message":"Down for maintenance"}`:                  site.MarkOutage,

		`<p>Canada, ada-lang, ada@example.com`:                "",
		`<a href="https://other.test/logout">x</a>`:           "",
		`<a href="/settings/login-history">Login history</a>`: "",
		`<template><input type=password></template>`:          "",
		`<script>"<input type=password>"</script>`:            "",
		`{"errors":[],"mail":{"user":null},"anonymous":true}`: "",
		`[{"owner":"ada"}]`:                                   "",
	} {
		r := readOf(http.StatusOK, "", body)
		for _, mark := range append(append([]site.Mark{site.MarkOutage}, memberMarks...), strangerMarks...) {
			if r.marks[mark] != (mark == want) {
				t.Errorf("%s: %s is %v", body, mark, r.marks[mark])
			}
		}
	}
}

func TestHarmlessAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"/api/v2/me?fields=email":                         true,
		"/doku.php?id=start":                              true,
		"/settings/address":                               true,
		"/api/users/0b1c2d3e-4f5a-6b7c-8d9e-0f1a2b3c4d5e": true,
		"/?folder=/srv/a1b2c3d4e5":                        true,
		"/verify/0b1c2d3e-4f5a-6b7c-8d9e-0f1a2b3c4d5e":    false,
		"/index.php?do=logout":                            false,
		"/api/Sign-Out.php":                               false,
		"/api/notes/deleteAll":                            false,
		"/messages?action=mark_read":                      false,
		"/cb?code=1":                                      false,
		"/me?_wpnonce=1":                                  false,
		"/me?x=1;jsessionid=9f8e7d6c5b4a":                 false,
		"/me;jsessionid=9f8e7d6c5b4a":                     false,
		"https://ada:pw@notes.test/":                      false,
		"https://other.test/me":                           false,
	} {
		u, err := notes.URL.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := isHarmless(site.Subject{Site: notes}, u); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}

var token = rapid.StringMatching(`[a-z][0-9][0-9a-f]{22}`)

// answers returns a maker of one kind of answer, which has fresh tokens each time.
func answers(t *rapid.T, label string) func() (*reading, []string) {
	pieces := rapid.SampledFrom([][]string{
		{
			`<a href="/logout?t=TOKEN">x</a>`, `<a href="/login">x</a>`, `<b>ada</b>`, `<input type=password>`,
			`<div id=TOKEN class=main>`, `<h1>Notes</h1>`,
			`<input name=TOKEN value=TOKEN>`, `<script src="/TOKEN.js"></script>`,
		},
		{
			`"user":null`,
			`"me":{"login":"ada"}`,
			`"error":"TOKEN"`,
			`"TOKEN":1`,
			`"csrf":"TOKEN"`,
			`"id":7`,
			`"list":[]`,
		},
	}).Draw(t, label+" format")
	chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(pieces), 1, -1, rapid.ID).Draw(t, label)
	body := strings.Join(chosen, "")
	if pieces[0][0] == '"' {
		body = "{" + strings.Join(chosen, ",") + "}"
	}
	status := rapid.SampledFrom([]int{200, 200, 200, 302, 401, 403, 404}).Draw(t, label+" status")
	return func() (*reading, []string) {
		fresh := token.Draw(t, "token")
		return readOf(status, "/gate/"+fresh+"?state="+fresh, strings.ReplaceAll(body, "TOKEN", fresh)), []string{fresh}
	}
}

func TestNoiseNeverTellsApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		next := answers(t, "page")
		first, _ := next()
		second, _ := next()
		if tellsApart(notes, first, second) {
			t.Fatalf("%s differs from %s", first.Body, second.Body)
		}
	})
}

func TestSignaturesOutlastNoiseAndHoldNoToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nextMember, nextStranger := answers(t, "member"), answers(t, "stranger")
		member, tokens := nextMember()
		stranger, more := nextStranger()
		if !tellsApart(notes, member, stranger) {
			return
		}
		var p site.Probe
		sign(&p, member, []*reading{stranger})
		member, _ = nextMember()
		stranger, _ = nextStranger()
		if m, s := member.verdict(notes, p), stranger.verdict(notes, p); m != isMember || s != isStranger {
			t.Fatalf("%s is %d, and %s is %d, by %+v", member.Body, m, stranger.Body, s, p)
		}
		stored := fmt.Sprint(p, p.Describe())
		for _, secret := range append(tokens, more...) {
			if strings.Contains(stored, secret) {
				t.Fatalf("%s holds a token", stored)
			}
		}
	})
}

func TestASpoiledValueKeepsItsFormAndNoToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := token.Draw(t, "token")
		form := rapid.SampledFrom(
			[]string{"%s", "Bearer %s", "s%%3A%s.abc%%3D", "ada%%7C1700000000%%7C%s", "eyJhbGc.eyJzdWI.%s"},
		)
		before, after, _ := strings.Cut(fmt.Sprintf(form.Draw(t, "form"), secret), secret)
		got := spoil(before + secret + after)
		keepsForm := strings.HasPrefix(got, before) && strings.HasSuffix(got, after) &&
			len(got) == len(before+secret+after)
		if !keepsForm || strings.Contains(got, secret[:8]) {
			t.Fatalf("got %s", got)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(200, "", `<title>a</title><a href="/logout">ada</a><p>Signed in as <b>ada</b>`)
	f.Add(200, "", `{"data":{"user":{"email":"a@b"},"items":[{"id":1},2]},"error":null}`)
	f.Add(302, "/index.php;a=b?title=Special:UserLogin&x", "")
	f.Add(200, "", strings.Repeat(`{"a":`, 50)+"1"+strings.Repeat("}", 50))
	f.Fuzz(func(t *testing.T, status int, location, body string) {
		r := readOf(status, location, body)
		if tellsApart(notes, r, readOf(status, location, body)) {
			t.Error("an answer differs from itself")
		}
		refusal := readOf(http.StatusUnauthorized, "", "")
		if !tellsApart(notes, r, refusal) {
			return
		}
		var p, stored site.Probe
		sign(&p, r, []*reading{refusal})
		findIdentity(&p, notes, r, nil, false)
		text, err := json.Marshal(p)
		if err != nil || json.Unmarshal(text, &stored) != nil {
			t.Fatal("the probe cannot be stored")
		}
		if r.verdict(notes, stored) != isMember || refusal.verdict(notes, stored) != isStranger {
			t.Errorf("%s does not know the answers that it was made from", text)
		}
		r.identity(notes, stored)
	})
}

func BenchmarkReadAPage(b *testing.B) {
	page := strings.Repeat(`<li class=row><a href="/notes/7?view=full" title="A note">A note</a> by someone</li>`, 1200)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		readOf(http.StatusOK, "", page)
	}
}

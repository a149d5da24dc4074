package page

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/signedin/signedin/internal/testing/seed"
	"github.com/signedin/signedin/session"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

// templates are pages with TOKEN where a token goes, and the kind of place that finds it.
var templates = map[string]session.Area{
	`<META content="TOKEN" Name="csrf-token">`:                                     session.AreaMeta,
	"<form>\r\n<input type=hidden name=_token value='TOKEN'></form>":               session.AreaInput,
	"\ufeff<script>window.config = {csrfToken: 'TOKEN'}</script>":                  session.AreaText,
	`<script>a = {"nonce":"0a1b2c3d4e"}; b = {"api":"/","nonce":"TOKEN"}</script>`: session.AreaText,
	`<script>push("{\"csrf\":\"TOKEN\"}")</script>`:                                session.AreaText,
	`<body hx-headers="{&quot;x-csrf-token&quot;: &quot;TOKEN&quot;}">`:            session.AreaText,
	`<head data-user="ada" data-requesttoken="TOKEN">`:                             session.AreaText,
}

func TestALocatedPlaceFindsTheNextTokenAndHoldsNone(t *testing.T) {
	tokens := rapid.StringMatching(`[0-9]{3}[A-Za-z0-9+/_:-]{12,40}={0,2}`)
	for template, area := range templates {
		rapid.Check(t, func(t *rapid.T) {
			first, next := tokens.Draw(t, "first"), tokens.Draw(t, "next")
			place, found := Locate([]byte(strings.Replace(template, "TOKEN", first, 1)), first)
			if !found || place.Area != area || LooksRandom(place.Name) {
				t.Fatalf("%s: the place is %+v", template, place)
			}
			if got := Value(place, nil, []byte(strings.Replace(template, "TOKEN", next, 1))); got != next {
				t.Fatalf("%s: %+v finds %q", template, place, got)
			}
		})
	}
}

func TestATokenIsFoundThroughEscapes(t *testing.T) {
	for _, spelled := range []string{`ab\/12\u002b345678\u003d`, `ab&#x2F;12&#43;345678&#61;`} {
		place := session.Place{Area: session.AreaText, Name: `csrf="`}
		if got := Value(place, nil, []byte(`csrf="`+spelled+`"`)); got != "ab/12+345678=" {
			t.Errorf("%s is read as %s", spelled, got)
		}
	}
}

func TestLooksRandom(t *testing.T) {
	for text, want := range map[string]bool{
		"67c0613b50": true, "deadbeefab": true, "aZkQxPLmWeRt": true, "02e433da-b6a5-4e1d": true,
		"XMLHttpRequest": false, "Special:UserLogout": false, "/oauth2/sign_out": false, "csrfmiddlewaretoken": false,
	} {
		if LooksRandom(text) != want {
			t.Errorf("LooksRandom(%q) is not %t", text, want)
		}
	}
}

func TestExpiry(t *testing.T) {
	jwt := func(claims string) string {
		return "eyJhbGciOiJ4In0." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".x"
	}
	for text, want := range map[string]time.Time{
		"Bearer " + jwt(`{"exp":1800000000}`): time.Unix(1800000000, 0),
		jwt(`{"exp":1800000000.5}`):           time.Unix(1800000000, 0),
		jwt(`{"exp":1800000000000}`):          {},
		jwt(`{"exp":"soon"}`):                 {},
		jwt(`{}`):                             {},
		"opaque":                              {},
	} {
		if got := Expiry(text); !got.Equal(want) {
			t.Errorf("%s expires at %v", text, got)
		}
	}
}

func TestAssignments(t *testing.T) {
	got := Assignments(`// it's here
		a.root = "http:\/\/h\/"; f({"nonce" : 'n'}); makeNonce( "m" ); x["k-1"]='v'; say("two words")`)
	want := []Field{{"root", "http://h/"}, {"nonce", "n"}, {"makeNonce", "m"}, {"k-1", "v"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// FuzzJSON holds Leaves, Replace and Place.Extract to one reading of a text.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a/b":[1,"x",{"~":"{\"t\":\"y\"}"}],"n":null,"":"e"}`, "new")
	f.Add(`"whole"`, "12")
	f.Add("110\v", "")
	f.Add(` "{\"a\":1e3}" `, `"`)
	f.Add(strings.Repeat("[", 40)+"1"+strings.Repeat("]", 40), "")
	f.Fuzz(func(t *testing.T, text, value string) {
		session.Place{Field: value, Unescape: true}.Extract(text)
		Replace(text, value, text)
		value = strings.ToValidUTF8(value, "")
		leaves := Leaves(text)
		for _, leaf := range leaves[:min(len(leaves), 10)] {
			place := session.Place{Field: leaf.Field}
			if got := place.Extract(text); got != leaf.Value {
				t.Fatalf("%s holds %q, and Extract finds %q", leaf.Field, leaf.Value, got)
			}
			replaced, ok := Replace(text, leaf.Field, value)
			if !ok || !json.Valid([]byte(replaced)) || place.Extract(replaced) != value {
				t.Fatalf("with %q at %s it is %s", value, leaf.Field, replaced)
			}
			other := leaves[len(leaves)-1]
			if other != leaf && (session.Place{Field: other.Field}).Extract(replaced) != other.Value {
				t.Fatalf("replacing %s changed %s", leaf.Field, other.Field)
			}
		}
	})
}

func FuzzPage(f *testing.F) {
	for template := range templates {
		f.Add([]byte(template), "TOKEN")
	}
	f.Add([]byte(`<base href="/a/"><form action=x><button name=a>Go</button></form><a href="//u:p@h/#x">`), "eyJ.e30.")
	base := &url.URL{Scheme: "https", Host: "app.test"}
	f.Fuzz(func(t *testing.T, body []byte, text string) {
		for _, area := range []session.Area{session.AreaMeta, session.AreaInput, session.AreaText, session.AreaJSON} {
			Value(session.Place{Area: area, Name: text}, http.Header{}, body)
		}
		Expiry(text)
		Assignments(string(body))
		if place, found := Locate(body, text); found && Value(place, nil, body) != text {
			t.Fatalf("%+v does not find the value", place)
		}
		doc := Parse(body)
		for _, control := range doc.Controls {
			u := cmp.Or(doc.Resolve(base, control.Attribute("href")), base)
			if u.User != nil || u.Fragment != "" {
				t.Fatalf("resolved to %s", u)
			}
		}
	})
}

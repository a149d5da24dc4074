package session

import (
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/testing/seed"
)

func TestMain(m *testing.M) {
	seed.Rapid()
	os.Exit(m.Run())
}

const notes = "https://notes.example.com"

var now = time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)

func parseURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		panic(err)
	}
	return u
}

// set returns jar after address has answered with these Set-Cookie lines.
func set(jar Jar, address string, lines ...string) Jar {
	return jar.Merge(ParseSetCookies(lines, parseURL(address), now), now)
}

// pairs lists the whole jar in its own order.
func pairs(jar Jar) string {
	var all []string
	for _, c := range jar.Cookies() {
		all = append(all, c.Name+"="+c.Value)
	}
	return strings.Join(all, " ")
}

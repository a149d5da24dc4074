package store

import (
	"strings"
	"unique"

	"github.com/signedin/signedin/session"
)

func storeCookie(c session.Cookie) storedCookie {
	return storedCookie{
		Name: []byte(c.Name), Value: []byte(c.Value), Domain: c.Domain, HostOnly: c.HostOnly, Path: []byte(c.Path),
		Expires: c.Expires.UTC(), Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: string(c.SameSite),
		Partition: c.Partition, Guessed: c.Guessed, GuessedFor: c.GuessedFor, Port: c.Port, Added: c.Added,
	}
}

// loadJar keeps a jar small, since cookies are most of what a daemon holds. Their
// names and values share one allocation, and what they repeat is held once.
func loadJar(stored []storedCookie) session.Jar {
	var size int
	for _, c := range stored {
		size += len(c.Name) + len(c.Value)
	}
	var text strings.Builder
	text.Grow(size)
	keep := func(b []byte) string {
		start := text.Len()
		text.Write(b)
		return text.String()[start:]
	}
	return session.NewJar(convert(stored, func(c storedCookie) session.Cookie {
		return session.Cookie{
			Name: keep(c.Name), Value: keep(c.Value),
			Domain: shared(c.Domain), HostOnly: c.HostOnly, Path: shared(string(c.Path)), Port: c.Port,
			Expires: c.Expires, Secure: c.Secure, HTTPOnly: c.HTTPOnly, Guessed: c.Guessed, Added: c.Added,
			SameSite: session.SameSite(shared(c.SameSite)), Partition: shared(c.Partition), GuessedFor: shared(c.GuessedFor),
		}
	})...)
}

func shared(s string) string { return unique.Make(s).Value() }

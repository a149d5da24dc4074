package store

import (
	"time"

	"github.com/signedin/signedin/session"
)

// format is the version of everything in this file. A field may be added
// within a version only if an older release loses nothing by dropping it.
const format = 1

// The buckets, and the entries of the first. Every value but the format's is
// sealed.
const (
	metaBucket   = "meta"
	sitesBucket  = "sites"
	grantsBucket = "grants"

	formatEntry   = "format"
	keyCheckEntry = "key-check"
)

type storedRecord struct {
	Origin      string         `json:"origin,omitempty"`
	Cookies     []storedCookie `json:"cookies,omitempty"`
	Revision    string         `json:"revision,omitempty"`
	TokenCookie []byte         `json:"token_cookie,omitempty"`
	Email       string         `json:"email,omitempty"`
	Username    string         `json:"username,omitempty"`
	TypedUser   string         `json:"typed_user,omitempty"`
	SignedInAt  time.Time      `json:"signed_in_at,omitzero"`
	CheckedAt   time.Time      `json:"checked_at,omitzero"`
	ExpiresAt   time.Time      `json:"expires_at,omitzero"`
	Lifetime    time.Duration  `json:"lifetime_ns,omitempty"`
	Candidate   []storedCookie `json:"candidate,omitempty"`
	Charges     []time.Time    `json:"charges,omitempty"`
	Strikes     int            `json:"strikes,omitempty"`
	NotBefore   time.Time      `json:"not_before,omitzero"`
	Stop        storedStop     `json:"stop,omitzero"`
	LoggedOut   bool           `json:"logged_out,omitempty"`
	ToldAt      time.Time      `json:"told_at,omitzero"`
}

type storedStop struct {
	Cause       session.Cause `json:"cause,omitempty"`
	Reason      string        `json:"reason,omitempty"`
	Screenshot  string        `json:"screenshot,omitempty"`
	Fingerprint string        `json:"fingerprint,omitempty"`
}

// storedCookie holds as bytes what a site need not send as UTF-8. Unlike
// session.PlainCookie it is not validated on the way back, so whatever was
// saved can be loaded.
type storedCookie struct {
	Name      []byte    `json:"name"`
	Value     []byte    `json:"value"`
	Domain    string    `json:"domain"`
	HostOnly  bool      `json:"host_only,omitempty"`
	Path      []byte    `json:"path"`
	Expires   time.Time `json:"expires,omitzero"`
	Secure    bool      `json:"secure,omitempty"`
	HTTPOnly  bool      `json:"http_only,omitempty"`
	SameSite  string    `json:"same_site,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Guessed   bool      `json:"guessed,omitempty"`
}

type storedGrant struct {
	Site      string    `json:"site"`
	Scope     string    `json:"scope"`
	KeyHash   []byte    `json:"key_hash"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	UsedAt    time.Time `json:"used_at,omitzero"`
}

func storeRecord(r session.Record) storedRecord {
	return storedRecord{
		Origin: r.Origin, Cookies: storeJar(r.Jar), Revision: string(r.Revision), TokenCookie: []byte(r.TokenCookie),
		Email: r.Identity.Email, Username: r.Identity.Username, TypedUser: r.TypedUser,
		SignedInAt: r.SignedInAt.UTC(), CheckedAt: r.CheckedAt.UTC(), ExpiresAt: r.ExpiresAt.UTC(), Lifetime: r.Lifetime,
		Candidate: storeJar(r.Candidate), Charges: convert(r.Charges, time.Time.UTC), Strikes: r.Strikes,
		NotBefore: r.NotBefore.UTC(), Stop: storedStop(r.Stop), LoggedOut: r.LoggedOut, ToldAt: r.ToldAt.UTC(),
	}
}

func (r storedRecord) load() session.Record {
	return session.Record{
		Origin: r.Origin, Jar: loadJar(r.Cookies), Revision: session.Revision(r.Revision), TokenCookie: string(r.TokenCookie),
		Identity: session.Identity{Email: r.Email, Username: r.Username}, TypedUser: r.TypedUser,
		SignedInAt: r.SignedInAt, CheckedAt: r.CheckedAt, ExpiresAt: r.ExpiresAt, Lifetime: r.Lifetime,
		Candidate: loadJar(r.Candidate), Charges: r.Charges, Strikes: r.Strikes,
		NotBefore: r.NotBefore, Stop: session.Stop(r.Stop), LoggedOut: r.LoggedOut, ToldAt: r.ToldAt,
	}
}

func storeJar(jar session.Jar) []storedCookie {
	return convert(jar.Cookies(), func(c session.Cookie) storedCookie {
		return storedCookie{
			Name: []byte(c.Name), Value: []byte(c.Value), Domain: c.Domain, HostOnly: c.HostOnly, Path: []byte(c.Path),
			Expires: c.Expires.UTC(), Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: string(c.SameSite),
			Partition: c.Partition, Guessed: c.Guessed,
		}
	})
}

func loadJar(cookies []storedCookie) session.Jar {
	return session.NewJar(convert(cookies, func(c storedCookie) session.Cookie {
		return session.Cookie{
			Name: string(c.Name), Value: string(c.Value), Domain: c.Domain, HostOnly: c.HostOnly, Path: string(c.Path),
			Expires: c.Expires, Secure: c.Secure, HTTPOnly: c.HTTPOnly, SameSite: session.SameSite(c.SameSite),
			Partition: c.Partition, Guessed: c.Guessed,
		}
	})...)
}

func storeGrant(g session.Grant) storedGrant {
	return storedGrant{
		Site: g.Site, Scope: string(g.Scope), KeyHash: g.KeyHash[:],
		CreatedAt: g.CreatedAt.UTC(), ExpiresAt: g.ExpiresAt.UTC(), UsedAt: g.UsedAt.UTC(),
	}
}

func (g storedGrant) load(name string) session.Grant {
	grant := session.Grant{
		Name: name, Site: g.Site, Scope: session.Scope(g.Scope),
		CreatedAt: g.CreatedAt, ExpiresAt: g.ExpiresAt, UsedAt: g.UsedAt,
	}
	copy(grant.KeyHash[:], g.KeyHash)
	return grant
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

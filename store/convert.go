package store

import (
	"time"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The functions in this file turn the model into its stored form, and back.

func storeRecord(r site.Record) storedRecord {
	r.Strikes.LastAt = r.Strikes.LastAt.UTC()
	return storedRecord{
		Origin: r.Origin, Recipe: r.Recipe, Live: storeHeld(r.Live), Candidate: storeCredential(r.Candidate),
		Aside: convert(r.Aside, storeAside), Seed: storeCredential(r.Seed), Last: r.Last, Strikes: storedStrikes(r.Strikes),
		NotBefore: r.NotBefore.UTC(), LoggedOut: r.LoggedOut, ToldAt: r.ToldAt.UTC(),
	}
}

func (r storedRecord) load() site.Record {
	return site.Record{
		Origin: r.Origin, Recipe: r.Recipe, Live: r.Live.load(), Candidate: r.Candidate.load(),
		Aside: convert(r.Aside, storedAside.load), Seed: r.Seed.load(), Last: r.Last, Strikes: site.Strikes(r.Strikes),
		NotBefore: r.NotBefore, LoggedOut: r.LoggedOut, ToldAt: r.ToldAt,
	}
}

func storeHeld(h site.Held) storedHeld {
	return storedHeld{
		storedCredential: storeCredential(h.Credential), Revision: h.Revision,
		Email: h.Owner.Email, Username: h.Owner.Username, TypedUser: h.Owner.Typed, By: h.By,
		SignedInAt: h.SignedInAt.UTC(), CheckedAt: h.CheckedAt.UTC(), ExpiresAt: h.ExpiresAt.UTC(),
		Stated: h.Stated, Lifetime: h.Lifetime,
	}
}

func (h storedHeld) load() site.Held {
	return site.Held{
		Credential: h.storedCredential.load(), Revision: h.Revision,
		Owner: site.Owner{Identity: site.Identity{Email: h.Email, Username: h.Username}, Typed: h.TypedUser}, By: h.By,
		SignedInAt: h.SignedInAt, CheckedAt: h.CheckedAt, ExpiresAt: h.ExpiresAt, Stated: h.Stated, Lifetime: h.Lifetime,
	}
}

func storeAside(a site.Aside) storedAside {
	return storedAside{
		storedHeld: storeHeld(a.Held), Origin: a.Origin, Recipe: a.Recipe, Since: a.Since.UTC(), Refused: a.Refused,
	}
}

func (a storedAside) load() site.Aside {
	return site.Aside{Held: a.storedHeld.load(), Origin: a.Origin, Recipe: a.Recipe, Since: a.Since, Refused: a.Refused}
}

// storeCredential leaves out a header that holds the password, as Reveal does.
func storeCredential(c site.Credential) storedCredential {
	cookies := convert(c.Jar.Cookies(), storeCookie)
	return storedCredential{Cookies: cookies, Storage: c.Storage.Reveal(), UserAgent: c.UserAgent}
}

func (c storedCredential) load() site.Credential {
	items := convert(c.Storage, func(i session.PlainItem) session.Item {
		return session.Item{Origin: i.Origin, Area: i.Area, Key: i.Key, Value: i.Value}
	})
	return site.Credential{Jar: loadJar(c.Cookies), Storage: session.NewStorage(items...), UserAgent: c.UserAgent}
}

func storeAccount(id site.AccountID, a site.Account) storedAccount {
	return storedAccount{
		ID: id, Charges: convert(a.Charges, time.Time.UTC), CodeAt: a.CodeAt.UTC(),
		Stops: convert(a.Stops, func(s site.Stop) storedStop { return storedStop(s) }),
	}
}

func (a storedAccount) load() site.Account {
	return site.Account{
		Charges: a.Charges, CodeAt: a.CodeAt,
		Stops: convert(a.Stops, func(s storedStop) site.Stop { return site.Stop(s) }),
	}
}

func storeGrant(g site.Grant) storedGrant {
	return storedGrant{
		Site: g.Site, Scope: string(g.Scope), URL: g.URL, User: g.User,
		ReadOnly: g.ReadOnly, Paths: g.Paths, Socket: g.Socket, KeyHash: g.KeyHash[:],
		CreatedAt: g.CreatedAt.UTC(), ExpiresAt: g.ExpiresAt.UTC(), UsedAt: g.UsedAt.UTC(),
	}
}

func (g storedGrant) load(name string) site.Grant {
	grant := site.Grant{
		Name: name, Site: g.Site, Scope: site.Scope(g.Scope), URL: g.URL, User: g.User,
		ReadOnly: g.ReadOnly, Paths: g.Paths, Socket: g.Socket,
		CreatedAt: g.CreatedAt, ExpiresAt: g.ExpiresAt, UsedAt: g.UsedAt,
	}
	copy(grant.KeyHash[:], g.KeyHash)
	return grant
}

func storeClaims(c site.SinkClaims) storedClaims {
	files := convert(c.Files, func(f site.SinkFile) storedSink {
		return storedSink{Path: []byte(f.Path), Removed: f.Removed}
	})
	return storedClaims{Files: files, Inherited: c.Inherited}
}

func (c storedClaims) load() site.SinkClaims {
	files := convert(c.Files, func(f storedSink) site.SinkFile {
		return site.SinkFile{Path: string(f.Path), Removed: f.Removed}
	})
	return site.SinkClaims{Files: files, Inherited: c.Inherited}
}

func convert[From, To any](from []From, f func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

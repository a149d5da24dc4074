package store

import (
	"maps"
	"slices"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// format1Record is a site's entry in format 1, which had one jar and kept the
// budget and the stop under the site's name. Its cookies and grants read as today's.
type format1Record struct {
	storedHeld
	Origin      string         `json:"origin"`
	TokenCookie []byte         `json:"token_cookie"`
	Candidate   []storedCookie `json:"candidate"`
	Charges     []time.Time    `json:"charges"`
	Strikes     int            `json:"strikes"`
	NotBefore   time.Time      `json:"not_before"`
	Stop        storedStop     `json:"stop"`
	LoggedOut   bool           `json:"logged_out"`
	ToldAt      time.Time      `json:"told_at"`
}

// migrate turns format 1 into format 2. It is one transaction, so a crash leaves
// all of one or all of the other.
func (s *Store) migrate(tx *bolt.Tx) error {
	old := map[string]format1Record{}
	if err := eachIn(s, tx, sitesBucket, func(name string, r format1Record) { old[name] = r }); err != nil {
		return err
	}
	for _, bucket := range []string{accountsBucket, sinksBucket} {
		if _, err := tx.CreateBucket([]byte(bucket)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if err := s.migrateSite(tx, name, old[name]); err != nil {
			return err
		}
	}
	if err := s.bindGrants(tx, old); err != nil {
		return err
	}
	return setEntry(tx.Bucket([]byte(metaBucket)), formatEntry, []byte(strconv.Itoa(format)))
}

func (s *Store) migrateSite(tx *bolt.Tx, name string, r format1Record) error {
	if err := putIn(s, tx, sitesBucket, name, r.record()); err != nil {
		return err
	}
	if !r.SignedInAt.IsZero() {
		if err := putIn(s, tx, sinksBucket, name, storedClaims{Inherited: true}); err != nil {
			return err
		}
	}
	return s.migrateAccount(tx, name, r)
}

// bindGrants ties each grant to the origin that its site had, so that it opens
// no other site that later takes the name.
func (s *Store) bindGrants(tx *bolt.Tx, sites map[string]format1Record) error {
	grants := map[string]storedGrant{}
	if err := eachIn(s, tx, grantsBucket, func(name string, g storedGrant) { grants[name] = g }); err != nil {
		return err
	}
	for name, g := range grants {
		g.URL = sites[g.Site].Origin
		if err := putIn(s, tx, grantsBucket, name, g); err != nil {
			return err
		}
	}
	return nil
}

func (r format1Record) record() storedRecord {
	record := storedRecord{
		Origin: r.Origin, Live: r.storedHeld, Candidate: storedCredential{Cookies: r.Candidate},
		Strikes: storedStrikes{Total: r.Strikes}, NotBefore: r.NotBefore, LoggedOut: r.LoggedOut, ToldAt: r.ToldAt,
	}
	if len(r.Charges) > 0 {
		record.Strikes.LastAt = r.Charges[len(r.Charges)-1]
	}
	if r.TypedUser != "" {
		record.Live.By = site.ByPassword
	}
	if r.Revision == "" {
		record.Seed, record.Live.Cookies = r.storedCredential, nil
	}
	if len(r.TokenCookie) > 0 {
		// The rest of the recipe is learned at the next check.
		record.Recipe = &site.Recipe{Carriers: []session.Place{{Area: session.AreaCookie, Name: string(r.TokenCookie)}}}
	}
	return record
}

// migrateAccount leaves the account unclaimed, because format 1 did not store
// the user of a site that never signed in.
func (s *Store) migrateAccount(tx *bolt.Tx, name string, r format1Record) error {
	account := storedAccount{ID: site.Unclaimed(name), Charges: r.Charges}
	if r.Stop.Cause != "" {
		r.Stop.Site = name
		account.Stops = []storedStop{r.Stop}
	}
	if account.Charges == nil && account.Stops == nil {
		return nil
	}
	return putIn(s, tx, accountsBucket, s.accountEntry(account.ID), account)
}

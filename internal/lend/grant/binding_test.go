package grant

import (
	"log/slog"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/store"
)

// use is a site as a request finds it.
type use struct {
	url, user string
	owner     site.Owner
	opens     bool
}

func TestBindingIsCompletedOnceAndKept(t *testing.T) {
	const app, other = "https://app.test/wiki", "https://other.test"
	nobody := site.Owner{}
	ada := site.Owner{Identity: site.Identity{Email: "ada@app.test"}}
	adaByAlias := site.Owner{Identity: ada.Identity, Typed: "ada"}
	bob := site.Owner{Identity: site.Identity{Email: "bob@app.test"}}
	for name, c := range map[string]struct {
		grant site.Grant
		uses  []use
	}{
		"migrated with an origin": {site.Grant{URL: "https://app.test"}, []use{
			{other, "", bob, false}, {app, "", ada, true}, {"https://app.test", "", ada, false}, {app, "", bob, false},
		}},
		"migrated with nothing": {site.Grant{}, []use{{app, "ada", nobody, true}, {other, "ada", nobody, false}}},
		"made before a sign-in": {site.Grant{URL: app + "/"}, []use{
			{app, "", nobody, true}, {app, "", ada, true}, {app, "", bob, false}, {app, "", nobody, false},
		}},
		"the same person under another name": {site.Grant{URL: app + "/", User: "ada@app.test"}, []use{
			{app, "ada", ada, true}, {app, "ada", adaByAlias, true}, {app, "bob@app.test", ada, false},
			{app, "ada", bob, false},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			db, err := store.Open(filepath.Join(dir, "db"), filepath.Join(dir, "key"), true)
			must(t, err)
			defer db.Close()
			c.grant.Name, c.grant.Site, c.grant.Scope = "g", "wiki", site.ScopeProxy
			must(t, db.SaveGrant(c.grant))
			for _, u := range c.uses {
				k, err := Open(db, slog.New(slog.DiscardHandler)) // Each use follows a restart.
				must(t, err)
				address, err := url.Parse(u.url)
				must(t, err)
				err = k.Opens(k.InForce()[0], &site.Site{URL: address, User: u.user}, u.owner)
				if (err == nil) != u.opens {
					t.Errorf("%+v: %v", u, err)
				}
				k.Close()
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

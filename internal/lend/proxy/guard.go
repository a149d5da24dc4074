package proxy

import (
	"context"
	"sync/atomic"

	"github.com/signedin/signedin/internal/lend/blank"
	"github.com/signedin/signedin/internal/lend/limit"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// Keeper is what a Guard needs of the refresher's.
type Keeper interface {
	Site() *site.Site
	Recipe() *site.Recipe
	Owner() site.Owner
	Session(context.Context) (*session.Session, error)
	Latest(context.Context) *session.Session
}

// Guard knows what limited callers must not have of one site. It works that out
// once for each recipe and each session. It is safe for concurrent use.
type Guard struct {
	Keeper Keeper

	closed  atomic.Pointer[limit.Closed]
	secrets atomic.Pointer[sessionSecrets]
}

type sessionSecrets struct {
	of *session.Session
	blank.Secrets
}

func (g *Guard) closedRoutes() *limit.Closed {
	s, recipe := g.Keeper.Site(), g.Keeper.Recipe()
	closed := g.closed.Load()
	if closed == nil || !closed.IsFor(s, recipe) {
		closed = limit.NewClosed(s, recipe)
		g.closed.Store(closed)
	}
	return closed
}

func (g *Guard) secretsOf(s *session.Session) blank.Secrets {
	known := g.secrets.Load()
	if known == nil || known.of != s {
		known = &sessionSecrets{s, blank.Of(g.names(), s)}
		g.secrets.Store(known)
	}
	return known.Secrets
}

// names returns what the account is called.
func (g *Guard) names() []string {
	owner := g.Keeper.Owner()
	return []string{g.Keeper.Site().User, owner.Email, owner.Username, owner.Typed}
}

// Blank returns text with the present session's secrets blanked.
func (g *Guard) Blank(ctx context.Context, text string) string {
	s := g.Keeper.Latest(ctx)
	if s == nil {
		return text
	}
	return g.secretsOf(s).Text(text)
}

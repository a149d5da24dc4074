// Package client borrows sessions from a signedin daemon.
//
// Token gives the session cookie's value. HTTPClient gives an http.Client that
// attaches the cookies, reports the ones that the site sets, and survives a
// revoked session at the cost of one slow request.
package client

import (
	"context"
	"net/http"
	"sync"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// Error is a failure that the daemon explained. Get it with errors.As for its
// Hint and RetryAt.
type Error = session.Error

// Test for these with errors.Is. Package session has the other codes.
const (
	ErrNoDaemon    = session.ErrNoDaemon    // nothing listens on the socket
	ErrUnknownSite = session.ErrUnknownSite // no site file has that name
	ErrNeedsLogin  = session.ErrNeedsLogin  // a person must sign in
	ErrBudgetSpent = session.ErrBudgetSpent // no sign-in before the error's RetryAt
	ErrUnavailable = session.ErrUnavailable // no session now; the daemon keeps trying
	ErrTimeout     = session.ErrTimeout     // the wait ran out; the daemon keeps trying
	ErrUncertain   = session.ErrUncertain   // the site may or may not have carried out a write
	ErrLoginPage   = session.ErrLoginPage   // the site sent a live session to its login page
)

// Client talks to one daemon. The zero value works. It is safe for concurrent
// use, and must not be copied or changed after its first use.
type Client struct {
	// Socket is the daemon's socket. If it is empty, the client looks where the
	// signedin command does.
	Socket string

	once sync.Once
	conn *api.Conn
}

// New returns a client of this user's daemon. It connects when it is first used.
func New() *Client { return new(Client) }

func (c *Client) daemon() *api.Conn {
	c.once.Do(func() { c.conn = api.Connect(c.Socket) })
	return c.conn
}

// Token returns the value of site's session cookie. It waits for a sign-in that
// is under way or due, until ctx's deadline or, with none, for 60 seconds.
func (c *Client) Token(ctx context.Context, site string) (string, error) {
	t, err := api.Call[api.Token](ctx, c.daemon(), http.MethodGet, api.SitePath(site)+"/token?"+api.Wait(ctx).Encode(), nil)
	if err != nil {
		return "", err
	}
	return t.Value(site)
}

// Status says how site stands. It never waits for the site.
func (c *Client) Status(ctx context.Context, site string) (session.Status, error) {
	return api.Call[session.Status](ctx, c.daemon(), http.MethodGet, api.SitePath(site), nil)
}

// HTTPClient returns a client that is signed in to site. See Transport for what
// it does. Keep it and share it, as any http.Client.
func (c *Client) HTTPClient(site string) *http.Client {
	return &http.Client{Transport: &Transport{Source: c.Source(site)}}
}

// Source returns site's session as a source for a Transport of one's own.
func (c *Client) Source(site string) session.Source {
	return &source{conn: c.daemon(), path: api.SitePath(site)}
}

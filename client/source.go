package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/session"
)

// source is a session.Source over the socket. It asks the daemon every time,
// so a logout or another tool's rotation counts at once, but an unchanged jar
// is not sent again.
type source struct {
	conn *api.Conn
	path string
	last atomic.Pointer[tagged]
}

type tagged struct {
	etag    string
	session *session.Session
}

func (s *source) Session(ctx context.Context) (*session.Session, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, api.Base+s.path+"/session?"+api.Wait(ctx).Encode(), nil)
	if err != nil {
		return nil, err
	}
	last := s.last.Load()
	if last != nil {
		req.Header.Set("If-None-Match", last.etag)
	}
	resp, err := s.conn.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if last != nil && resp.StatusCode == http.StatusNotModified {
		return last.session, nil
	}
	wire, err := api.Decode[api.Session](resp)
	if err != nil {
		return nil, err
	}
	current, err := wire.Decode()
	if err != nil {
		return nil, session.AsError(err, session.ErrInternal)
	}
	s.last.Store(&tagged{resp.Header.Get("Etag"), current})
	return current, nil
}

func (s *source) Refused(ctx context.Context, rev session.Revision) (*session.Session, error) {
	return s.refresh(ctx, api.Refresh{Revision: rev})
}

func (s *source) doubted(ctx context.Context, rev session.Revision) (*session.Session, error) {
	return s.refresh(ctx, api.Refresh{Revision: rev, Doubt: true})
}

func (s *source) refresh(ctx context.Context, ask api.Refresh) (*session.Session, error) {
	path := s.path + "/refresh?" + api.Wait(ctx).Encode()
	if _, err := api.Call[api.Token](ctx, s.conn, http.MethodPost, path, api.JSON(ask)); err != nil {
		return nil, err
	}
	return s.Session(ctx)
}

func (s *source) SetCookies(ctx context.Context, rev session.Revision, u *url.URL, lines []string) error {
	// The site has already rotated the cookie, whether or not the caller stays.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	from := api.SetCookies{Revision: rev, URL: session.Origin(u) + u.EscapedPath()}
	req, err := http.NewRequestWithContext(ctx, http.MethodPatch, api.Base+s.path+"/session", api.JSON(from))
	if err != nil {
		return err
	}
	req.Header["Set-Cookie"] = lines // as headers, since they need not be UTF-8
	resp, err := s.conn.RoundTrip(req)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, resp.Body) // only to keep the connection
	return resp.Body.Close()
}

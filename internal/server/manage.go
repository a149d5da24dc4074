package server

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/cookiefile"
	"github.com/signedin/signedin/internal/upstream"
	"github.com/signedin/signedin/session"
)

// The routes in this file manage sites and sessions.

// reply answers with v unless there is an error.
func reply[T any](w http.ResponseWriter, v T, err error) error {
	if err == nil {
		api.WriteJSON(w, http.StatusOK, v)
	}
	return err
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) health(w http.ResponseWriter, r request) error {
	if r.grant != nil {
		return reply(w, api.Health{OK: true}, nil)
	}
	return reply(w, s.Health, nil)
}

func (s *Server) statuses(w http.ResponseWriter, _ request) error {
	return reply(w, s.Sites.Statuses(), nil)
}

func (s *Server) status(w http.ResponseWriter, r request) error {
	status, err := s.Sites.Status(r.name)
	return reply(w, status, err)
}

func (s *Server) explain(w http.ResponseWriter, r request) error {
	k, err := s.Sites.Keeper(r.name)
	if err != nil {
		return err
	}
	// The status is read first, so that the rest is no older than what it says.
	status, err := s.Sites.Status(r.name)
	subject, last := k.Explain()
	return reply(w, api.Explain(status, subject, last), err)
}

func (s *Server) reload(w http.ResponseWriter, _ request) error {
	result, err := s.Reload()
	return reply(w, result, err)
}

func (s *Server) forget(w http.ResponseWriter, r request) error {
	defer s.lent.Delete(r.name)
	defer s.SyncSockets()
	return noContent(w, errors.Join(s.Grants.RevokeSite(r.name), s.Forget(r.name)))
}

func (s *Server) adopt(w http.ResponseWriter, r request) error {
	k, err := s.Sites.Keeper(r.name)
	if err != nil {
		return err
	}
	if err := cookiefile.CheckSize(r.ContentLength); err != nil {
		return err
	}
	found, err := cookiefile.Parse(r.Body, k.Site(), time.Now())
	if err == nil {
		err = k.Adopt(r.Context(), found.Credential)
	}
	if errors.Is(err, session.ErrRejected) && len(found.Warnings) > 0 {
		// A line that was skipped may be the very reason.
		session.AsError(err, "").Message += " (" + strings.Join(found.Warnings, "; ") + ")"
	}
	if err != nil {
		return err
	}
	status, err := s.Sites.Status(r.name)
	return reply(w, api.Imported{Status: status, Format: found.Format, Warnings: found.Warnings}, err)
}

func (s *Server) setCookies(w http.ResponseWriter, r request) error {
	k, err := s.Sites.Keeper(r.name)
	if err != nil {
		return err
	}
	from, err := decode[api.SetCookies](w, r)
	if err != nil {
		return err
	}
	u, err := url.Parse(from.URL)
	if err != nil {
		return session.Errorf(session.ErrBadRequest, "url is not a URL")
	}
	return noContent(w, k.SetCookies(r.Context(), from.Revision, u, r.Header["Set-Cookie"]))
}

func (s *Server) logout(w http.ResponseWriter, r request) error {
	k, err := s.Sites.Keeper(r.name)
	if err != nil {
		return err
	}
	ended, err := k.Logout(r.Context(), r.URL.Query().Get("local") == "true")
	if err != nil {
		return err
	}
	status, err := s.Sites.Status(r.name)
	return reply(w, api.LoggedOut{Status: status, EndedAtSite: ended}, err)
}

// hold pauses unattended sign-ins for as long as its caller stays connected,
// so one that is killed leaves nothing to undo.
func (s *Server) hold(w http.ResponseWriter, r request) error {
	k, err := s.Sites.Keeper(r.name)
	if err != nil {
		return err
	}
	seed, release := k.Hold()
	defer release()
	hold := api.NewHold(seed)
	hold.Roots += upstream.MachineRoots() // the window is opened with another environment, or on another machine
	api.WriteJSON(w, http.StatusOK, hold)
	_ = http.NewResponseController(w).Flush() // if the caller has gone, the context says so
	select {
	case <-r.Context().Done():
	case <-s.Stopping.Done():
	}
	return nil
}

func errNoChat(site string) error {
	return session.Errorf(session.ErrBadRequest, "%s: this site has no chat protocol", site).
		WithHint(`for a Conol site, set protocol = "conol" in its file`)
}

package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/chat/openai"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// The routes in this file serve OpenAI's APIs on top of a chat site.

// chatMemory is shared by every site's chats, as the process's memory is.
var chatMemory memory.Budget

func (s *Server) chatCompletions(w http.ResponseWriter, r request) error {
	return s.withChat(r, func(h *openai.Handler) { h.ChatCompletions(w, r.Request) })
}

func (s *Server) responses(w http.ResponseWriter, r request) error {
	return s.withChat(r, func(h *openai.Handler) { h.Responses(w, r.Request) })
}

func (s *Server) models(w http.ResponseWriter, r request) error {
	return s.withChat(r, func(h *openai.Handler) { h.Models(w, r.Request) })
}

// model takes all the rest of the path as the id. Some ids hold a slash, and not every client escapes it.
func (s *Server) model(w http.ResponseWriter, r request) error {
	id, err := url.PathUnescape(strings.TrimPrefix(r.rest, "/"))
	if err != nil {
		return session.Errorf(session.ErrBadRequest, "the model's id is not escaped correctly")
	}
	return s.withChat(r, func(h *openai.Handler) { h.Model(w, r.Request, id) })
}

// chat is a site's OpenAI routes. It lasts until a reload, since it caches the site's models.
type chat struct {
	site    *site.Site
	handler *openai.Handler
}

// withChat calls serve with the handler of the site that r names.
func (s *Server) withChat(r request, serve func(*openai.Handler)) error {
	l, err := s.lending(r.name)
	if err != nil {
		return err
	}
	site := l.keeper.Site()
	if site.Protocol == "" {
		return errNoChat(r.name)
	}
	c := l.chat.Load()
	if c == nil || c.site != site {
		client := conol.New(conol.Site{Name: site.Name, URL: site.URL, Aliases: site.Models, Transport: l.transport})
		c = &chat{site: site, handler: openai.NewHandler(client, &chatMemory)}
		l.chat.Store(c)
	}
	serve(c.handler)
	return nil
}

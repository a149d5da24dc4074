// Package conoltest is a stand-in for Conol's chat service, with a switch for
// each behaviour that its clients have reported. It has not been compared with
// the service itself, and it holds no model: a test scripts every reply.
package conoltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// What the stand-in's catalogue holds.
const (
	SmallModel   = "vendor/small-1"   // text only; efforts low and high
	VisionModel  = "vision-1"         // takes images; no efforts
	PremiumModel = "premium-1"        // in the plan only through the preset "pro"
	Substitute   = "claude-haiku-4-5" // answers in place of any model that is not in the plan
	// CatalogueKey is an API key in the catalogue, which must go nowhere.
	CatalogueKey = "sk-catalogue-secret"
	// ContextTokens is the usage of every chat.
	ContextTokens = 1234
)

// Server is the stand-in. Its methods are safe for concurrent use.
type Server struct {
	options Options
	mux     *http.ServeMux

	mu       sync.Mutex
	chats    []*chat
	assets   []Image
	requests []string
}

type chat struct {
	Chat
	reply   Reply
	next    int // the first event that no stream has sent
	stopped bool
}

// New returns a stand-in to mount on Patterns.
func New(options Options) *Server {
	s := &Server{options: options, mux: http.NewServeMux()}
	s.mux.HandleFunc("POST /api/sessions", s.create)
	s.mux.HandleFunc("GET /api/sessions/{id}", s.withChat(s.status))
	s.mux.HandleFunc("GET /api/sessions/{id}/messages", s.withChat(s.stream))
	s.mux.HandleFunc("POST /api/assets", s.upload)
	s.mux.HandleFunc("GET /api/billing/balance", s.balance)
	if !options.NoCatalogue {
		s.mux.HandleFunc("GET /api/agent-servers", catalogue)
	}
	return s
}

// Patterns are the stand-in's routes, in http.ServeMux's syntax.
func Patterns() []string {
	return []string{"/api/sessions", "/api/sessions/", "/api/assets", "/api/billing/", "/api/agent-servers"}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	s.mu.Unlock()
	switch {
	case s.options.SignedIn != nil && !s.options.SignedIn(r):
		answer(w, http.StatusUnauthorized, `{"error":"Not authenticated"}`)
	case s.options.Intercept == nil || !s.options.Intercept(w, r):
		s.mux.ServeHTTP(w, r)
	}
}

// Chats returns the chats that were created, and so would have been billed.
func (s *Server) Chats() []Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	var chats []Chat
	for _, c := range s.chats {
		chats = append(chats, c.Chat)
	}
	return chats
}

// Requests counts the requests whose "METHOD /path" starts with prefix.
func (s *Server) Requests(prefix string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for _, r := range s.requests {
		if strings.HasPrefix(r, prefix) {
			count++
		}
	}
	return count
}

func answer(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	c, ok := s.readChat(r)
	if !ok {
		answer(w, http.StatusBadRequest, `{"error":"Invalid request"}`)
		return
	}
	reply := Reply{Text: "Seven."}
	if s.options.Reply != nil {
		reply = s.options.Reply(c)
	}
	if reply.Status != 0 {
		answer(w, reply.Status, `{"error":%q}`, http.StatusText(reply.Status))
		return
	}
	s.mu.Lock()
	s.chats = append(s.chats, &chat{Chat: c, reply: reply, stopped: s.options.StoppedEarly})
	id := len(s.chats)
	s.mu.Unlock()
	switch {
	case reply.Lost:
		panic(http.ErrAbortHandler)
	case s.options.answeringModel(c) == Substitute && !s.options.QuietSubstitute:
		answer(w, http.StatusCreated, `{"sessionId":"s%d","modelDowngraded":true,"effectiveModel":%q}`, id, Substitute)
	default:
		answer(w, http.StatusCreated, `{"sessionId":"s%d"}`, id)
	}
}

func (o *Options) answeringModel(c Chat) string {
	switch {
	case o.QuietSubstitute:
		return Substitute
	case c.Model == SmallModel, c.Model == VisionModel:
		return c.Model
	case c.Preset == "pro":
		return PremiumModel
	case c.Preset == "flash" && len(c.Images) > 0:
		return VisionModel
	case c.Model == "" && c.Preset != "ultra":
		return SmallModel
	}
	return Substitute
}

func (s *Server) readChat(r *http.Request) (Chat, bool) {
	var body struct {
		Source                                         struct{ Type string }
		Messages                                       []struct{ Type, Content, MediaType string }
		Timezone, AgentModel, ModelPreset, AgentEffort string
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Source.Type != "home" || body.Timezone == "" {
		return Chat{}, false
	}
	c := Chat{Model: body.AgentModel, Preset: body.ModelPreset, Effort: body.AgentEffort}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range body.Messages {
		if m.Type == "text" {
			c.Prompt += m.Content
			continue
		}
		asset, ok := numbered(s.assets, "/api/assets/a", m.Content)
		if !ok || m.Type != "image" || m.MediaType != asset.MediaType {
			return Chat{}, false
		}
		c.Images = append(c.Images, asset)
	}
	return c, true
}

// numbered finds the item whose id is prefix and its position, from 1.
func numbered[T any](list []T, prefix, id string) (item T, ok bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(id, prefix))
	if err != nil || n < 1 || n > len(list) {
		return item, false
	}
	return list[n-1], true
}

func (s *Server) withChat(handle func(http.ResponseWriter, *http.Request, *chat)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		c, ok := numbered(s.chats, "s", r.PathValue("id"))
		s.mu.Unlock()
		if !ok {
			answer(w, http.StatusNotFound, `{"error":"Not found"}`)
			return
		}
		handle(w, r, c)
	}
}

func (s *Server) status(w http.ResponseWriter, _ *http.Request, c *chat) {
	s.mu.Lock()
	status := "running"
	if c.stopped {
		status = "stopped"
	}
	s.mu.Unlock()
	answer(w, http.StatusOK, `{"status":%q}`, status)
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	image := Image{r.Header.Get("Content-Type"), data}
	s.mu.Lock()
	s.assets = append(s.assets, image)
	id := len(s.assets)
	s.mu.Unlock()
	answer(w, http.StatusCreated, `{"id":"a%d","mediaType":%q}`, id, image.MediaType)
}

func (s *Server) balance(w http.ResponseWriter, _ *http.Request) {
	total := 100
	if s.options.NoCredit {
		total = 0
	}
	answer(w, http.StatusOK, `{"dailyCredits":%[1]d,"subscriptionCredits":0,"extraCredits":0,"total":%[1]d}`, total)
}

func catalogue(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, `[{"id":"srv","apiKey":%[1]q,"capabilities":{"defaultAgent":"main","agents":[
		{"name":"other","models":[{"name":"of-another-agent"}]},
		{"name":"main","defaultModel":%[2]q,"models":[
			{"name":%[2]q,"apiKey":%[1]q,"efforts":["low","high"],"inputModalities":["text"]},
			{"name":%[3]q,"inputModalities":["text","image"]},
			{"name":%[4]q,"efforts":["minimal","low","medium","high","xhigh"],"inputModalities":["text","image"]}],
		"modelPresets":[{"id":"flash","text":%[2]q,"multimodal":%[3]q},{"id":"pro","text":%[4]q,"multimodal":%[4]q},
			{"id":"team","text":%[2]q}]}]}}]`,
		CatalogueKey, SmallModel, VisionModel, PremiumModel)
}

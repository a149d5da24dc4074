package chrome

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/signedin/signedin/session"
)

// Prompt is a site's demand for a password in HTTP itself. The zero value means
// that there has been none.
type Prompt struct {
	Origin   string // that of the prompt that was answered, or else of the latest
	Scheme   string // in lower case; only "basic" is answered
	Answered bool
	Refused  bool // the site asked again
}

// prompts is the part of Chrome's state that answers prompts.
type prompts struct {
	basicAuth     func(origin string) (user, password string, ok bool)
	answered      fetch.RequestID // the one request for which basicAuth was called
	proxyAnswered fetch.RequestID // the latest that was given the proxy's password
}

// OnBasicAuth sets the function that answers an HTTP Basic prompt from one of the
// site's own origins. It is called at most once, on another goroutine, and Close
// waits for it. Every other prompt is declined, so that the page gets its 401.
// Status.Prompt says what happened. Unless the answer is refused, Credential has it
// as an item of AreaPassword.
func (c *Chrome) OnBasicAuth(answer func(origin string) (user, password string, ok bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompts.basicAuth = answer
}

const (
	basicHeader = "Authorization"
	basicPrefix = "Basic "
)

// seedBasicAuth answers with what an earlier sign-in left in storage, if there is any.
func (c *Chrome) seedBasicAuth(storage session.Storage) {
	c.OnBasicAuth(func(origin string) (user, password string, ok bool) {
		place := session.Place{Area: session.AreaPassword, Name: basicHeader, Origin: origin}
		encoded, isBasic := strings.CutPrefix(place.Find(session.Jar{}, storage), basicPrefix)
		pair, err := base64.StdEncoding.DecodeString(encoded)
		if !isBasic || err != nil {
			return "", "", false
		}
		return strings.Cut(string(pair), ":")
	})
}

func (c *Chrome) answerPrompt(p *process, e *fetch.EventAuthRequired) {
	answer := &fetch.AuthChallengeResponse{Response: "CancelAuth"}
	var ok bool
	switch {
	case e.AuthChallenge.Source == "Proxy":
		answer.Username, answer.Password, ok = c.answerProxy(e)
	case c.options.Window:
		answer.Response = "Default" // Chrome asks the person
	default:
		answer.Username, answer.Password, ok = c.answerSite(e)
	}
	if ok {
		answer.Response = "ProvideCredentials"
	}
	c.notify()
	params := fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer}
	_, _ = cdp.Call(c.life, p, fetch.ContinueWithAuth, params) // it fails only if the request has gone
}

func (c *Chrome) answerProxy(e *fetch.EventAuthRequired) (user, password string, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proxy := c.options.Proxy
	if !proxy.hasPassword() || c.prompts.proxyAnswered == e.RequestID || c.status.ProxyRefused {
		c.status.ProxyRefused = true
		return "", "", false
	}
	c.prompts.proxyAnswered = e.RequestID
	password, _ = proxy.URL.User.Password()
	return proxy.URL.User.Username(), password, true
}

func (c *Chrome) answerSite(e *fetch.EventAuthRequired) (user, password string, ok bool) {
	u, err := url.Parse(e.Request.URL)
	if err != nil {
		return "", "", false
	}
	ask := c.notePrompt(e, u)
	if ask == nil {
		return "", "", false
	}
	origin := session.Origin(u)
	user, password, ok = ask(origin)
	if !ok {
		return "", "", false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Prompt = Prompt{Origin: origin, Scheme: "basic", Answered: true}
	value := basicPrefix + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	c.storage.set(shelf{origin, session.AreaPassword}, basicHeader, value)
	return user, password, true
}

// notePrompt updates the status, and returns the function to answer with, if this is the prompt to answer.
func (c *Chrome) notePrompt(e *fetch.EventAuthRequired, u *url.URL) func(string) (string, string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Calls that the page made at the same time are prompted too, but they had no password to refuse.
	if e.RequestID == c.prompts.answered {
		c.status.Prompt.Refused = true
		delete(c.storage.shelves, shelf{c.status.Prompt.Origin, session.AreaPassword})
	}
	own := c.options.Site.Covers(u)
	top := e.ResourceType == network.ResourceTypeDocument && c.isTop(e.FrameID)
	concernsSite := own || top
	if c.prompts.answered != "" || !concernsSite {
		return nil
	}
	c.status.Prompt = Prompt{Origin: session.Origin(u), Scheme: strings.ToLower(e.AuthChallenge.Scheme)}
	if !own || c.status.Prompt.Scheme != "basic" || c.prompts.basicAuth == nil {
		return nil
	}
	c.prompts.answered = e.RequestID
	return c.prompts.basicAuth
}

package conol

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/session"
)

// canned answers requests for path with status and body.
func canned(path string, status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != path {
			return false
		}
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

func TestCreationIsNeverRetried(t *testing.T) {
	const path = "/api/sessions"
	for name, test := range map[string]struct {
		options conoltest.Options
		code    session.Code
		text    string
	}{
		"connection breaks": {conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Lost: true})}, ErrUnclear, "cannot tell whether"},
		"500":               {conoltest.Options{Intercept: canned(path, 500, `{"message":"oops"}`)}, ErrUnclear, "answered 500: oops"},
		"a page":            {conoltest.Options{Intercept: canned(path, 200, "<html>")}, ErrUnclear, "not the JSON"},
		"no id":             {conoltest.Options{Intercept: canned(path, 201, "{}")}, ErrUnclear, "not the JSON"},
		"429":               {conoltest.Options{Intercept: canned(path, 429, "")}, ErrRateLimited, "answered 429"},
		"400":               {conoltest.Options{Intercept: canned(path, 400, `{"error":"too long"}`)}, ErrRefused, "too long"},
		"403":               {conoltest.Options{Intercept: canned(path, 403, "")}, ErrRefused, "answered 403"},
		"redirect":          {conoltest.Options{Intercept: canned(path, 302, "")}, ErrRefused, "answered 302"},
		"no credit":         {conoltest.Options{Intercept: canned(path, 402, ""), NoCredit: true}, ErrNoCredit, "no credits left"},
	} {
		bubble(t, name, func(t *testing.T) {
			c, server := start(t, test.options)
			_, err := ask(t.Context(), c, "")
			wantError(t, err, test.code, test.text)
			if n := server.Requests("POST"); n != 1 {
				t.Errorf("%d creations, want 1", n)
			}
			if retryAt := session.AsError(err, "").RetryAt; retryAt.IsZero() == (test.code == ErrRateLimited) {
				t.Errorf("RetryAt is %v", retryAt)
			}
		})
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTransportErrors(t *testing.T) {
	needsLogin := session.Errorf(session.ErrNeedsLogin, "conol: sign in")
	for name, test := range map[string]struct {
		method string
		err    error
		code   session.Code
	}{
		"signed out":             {"POST", needsLogin, session.ErrNeedsLogin},
		"no session yet":         {"POST", session.Errorf(session.ErrUnavailable, "wait"), session.ErrUnavailable},
		"not connected":          {"POST", &net.OpError{Op: "dial", Err: errors.New("refused")}, session.ErrUpstream},
		"reset":                  {"POST", &net.OpError{Op: "read", Err: errors.New("reset")}, ErrUnclear},
		"failed, cause unknown":  {"POST", session.Errorf(session.ErrUpstream, "failed"), ErrUnclear},
		"signed out in mid-turn": {"GET", needsLogin, session.ErrNeedsLogin},
	} {
		bubble(t, name, func(t *testing.T) {
			c, _ := start(t, conoltest.Options{})
			site := c.hc.Transport
			c.hc.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
				if r.Method == test.method {
					return nil, test.err
				}
				if r.Method == "POST" && r.GetBody == nil {
					t.Error("the creation cannot be replayed after a 401")
				}
				return site.RoundTrip(r)
			})
			_, err := ask(t.Context(), c, "")
			wantError(t, err, test.code, "")
		})
	}
}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		name, effort string
		images       bool
		want         Choice
	}{
		{want: Choice{preset: "flash"}},
		{name: "cog-pro", want: Choice{preset: "pro"}},
		{name: "ultra", effort: "max", want: Choice{preset: "ultra", effort: "xhigh"}},
		{name: "team", want: Choice{preset: "team"}},
		{name: "tiny", want: Choice{model: conoltest.SmallModel}},
		{name: "gpt-4o", want: Choice{preset: "pro"}},
		{name: "tiny", effort: "none", want: Choice{model: conoltest.SmallModel, effort: "low"}},
		{name: "tiny", effort: "medium", want: Choice{model: conoltest.SmallModel, effort: "low"}},
		{name: "cog-fast", effort: "xhigh", want: Choice{preset: "flash", effort: "high"}},
		{name: "cog-fast", effort: "high", images: true, want: Choice{preset: "flash"}},
		{name: conoltest.VisionModel, effort: "high", images: true, want: Choice{model: conoltest.VisionModel}},
	} {
		bubble(t, test.name+" "+test.effort, func(t *testing.T) {
			c, _ := start(t, conoltest.Options{})
			c.site.Aliases = map[string]string{"tiny": conoltest.SmallModel, "gpt-4o": "cog-pro"}
			got, err := c.Choose(t.Context(), test.name, test.effort, test.images)
			got.answering = answering{}
			if err != nil || !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %+v, %v, want %+v", got, err, test.want)
			}
		})
	}
}

func TestChooseRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := start(t, conoltest.Options{})
		_, err := c.Choose(t.Context(), "of-another-agent", "", false)
		wantError(t, err, ErrUnknownModel, `"of-another-agent"`)
		_, err = c.Choose(t.Context(), conoltest.SmallModel, "", true)
		wantError(t, err, session.ErrBadRequest, "takes no images")
		_, err = c.Choose(t.Context(), "", "hard", false)
		wantError(t, err, session.ErrBadRequest, `"hard" is not one of`)
	})
}

func TestTheModelThatAnsweredIsReported(t *testing.T) {
	usedOther := conoltest.Always(conoltest.Reply{Events: []string{
		`{"type":"history_delta","contextUsage":{"modelId":"other-1"},"stages":[{"logs":[{"role":"assistant","content":"7"}]}]}`,
	}})
	for name, test := range map[string]struct {
		options   conoltest.Options
		ask, want string
	}{
		"default":                {want: "cog-fast"},
		"in the plan":            {ask: conoltest.SmallModel, want: conoltest.SmallModel},
		"not in the plan":        {ask: conoltest.PremiumModel, want: conoltest.Substitute},
		"preset not in the plan": {ask: "ultra", want: conoltest.Substitute},
		"no catalogue":           {conoltest.Options{NoCatalogue: true}, "made-up", conoltest.Substitute},
		"told only by the usage": {conoltest.Options{Reply: usedOther}, conoltest.SmallModel, "other-1"},
	} {
		bubble(t, name, func(t *testing.T) {
			c, server := start(t, test.options)
			if got, err := ask(t.Context(), c, test.ask); err != nil || got.model != test.want {
				t.Errorf("got %q, %v, want %q", got.model, err, test.want)
			}
			if n := server.Requests("POST"); n != 1 {
				t.Errorf("%d POSTs; a substitution is to be reported, not worked around", n)
			}
		})
	}
}

func TestModels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := start(t, conoltest.Options{})
		want := []string{"cog-fast", "cog-pro", "flash", "moderate", "pro", "ultra", "team", conoltest.SmallModel, conoltest.VisionModel, conoltest.PremiumModel}
		for _, reads := range []int{1, 1, 2} {
			got, err := c.Models(t.Context())
			if n := server.Requests("GET /api/agent-servers"); err != nil || !slices.Equal(got, want) || n != reads {
				t.Errorf("got %q, %v after %d reads, want %d", got, err, n, reads)
			}
			time.Sleep(catalogueTTL / 2)
		}
	})
}

func TestTheCatalogueIsNeverRepeated(t *testing.T) {
	body := fmt.Sprintf(`{"message":%q}`, conoltest.CatalogueKey)
	for _, status := range []int{200, 401, 429, 500} {
		bubble(t, fmt.Sprint(status), func(t *testing.T) {
			c, _ := start(t, conoltest.Options{Intercept: canned("/api/agent-servers", status, body)})
			names, err := c.Models(t.Context())
			if all := fmt.Sprint(names, err); strings.Contains(all, conoltest.CatalogueKey) || (err != nil) != (status == 401) {
				t.Errorf("got %s", all)
			}
		})
	}
}

func TestImages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := start(t, conoltest.Options{})
		asset, err := c.Upload(t.Context(), "image/png", []byte("\x89PNG"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.Start(t.Context(), Choice{preset: "pro", effort: "low"}, "What is it?", []Asset{asset}); err != nil {
			t.Fatal(err)
		}
		want := []conoltest.Chat{{Prompt: "What is it?", Preset: "pro", Effort: "low", Images: []conoltest.Image{{MediaType: "image/png", Data: []byte("\x89PNG")}}}}
		if got := server.Chats(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestASubstituteThatShowsOnlyInTheUsage(t *testing.T) {
	for _, name := range []string{"cog-fast", "cog-pro", "team", conoltest.SmallModel} {
		for quiet, want := range map[bool]string{false: name, true: conoltest.Substitute} {
			bubble(t, name+" answered by "+want, func(t *testing.T) {
				c, _ := start(t, conoltest.Options{QuietSubstitute: quiet})
				if got, err := ask(t.Context(), c, name); err != nil || got.model != want {
					t.Errorf("got %q, %v", got.model, err)
				}
			})
		}
	}
}

func TestAPresetNeedsNoCatalogue(t *testing.T) {
	for _, status := range []int{401, 404, 500} {
		bubble(t, http.StatusText(status), func(t *testing.T) {
			c, _ := start(t, conoltest.Options{Intercept: canned("/api/agent-servers", status, "")})
			if got, err := ask(t.Context(), c, "cog-fast"); err != nil || got.model != "cog-fast" {
				t.Errorf("got %q, %v", got.model, err)
			}
		})
	}
}

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/chat/openai"
	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// conolSite is a stand-in behind better-auth, which a test can swap for another.
type conolSite struct {
	*testsite.Site
	standIn atomic.Pointer[conoltest.Server]
}

const conolProtocol = `protocol = "conol"`

func startConol(t *testing.T) *conolSite {
	site := &conolSite{Site: testsite.Start(t, testsite.Options{})}
	site.use(conoltest.Options{})
	for _, pattern := range conoltest.Patterns() {
		site.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { site.standIn.Load().ServeHTTP(w, r) }))
	}
	return site
}

func (s *conolSite) use(options conoltest.Options) *conoltest.Server {
	options.SignedIn = s.SignedIn
	standIn := conoltest.New(options)
	s.standIn.Store(standIn)
	return standIn
}

// importedConol is the way that a user starts: cookies handed in, and no password.
func importedConol(t *testing.T, siteFile ...string) (*conolSite, *rig.Daemon) {
	site, d := startConol(t), rig.NewHome(t).Serve("--listen", "127.0.0.1:0")
	d.Import("conol", site.Site, append([]string{conolProtocol}, siteFile...)...)
	return site, d
}

func TestChatRoutesOnTCP(t *testing.T) {
	t.Parallel()
	_, d := importedConol(t, "[models]", `tiny = "`+conoltest.SmallModel+`"`)
	base, chat := d.TCP+"/v1/sites/conol", "Bearer "+d.Grant("conol", "chat")
	models := d.Get(base+"/models", "Authorization", chat)
	rig.Contains(t, models.Body, `"id":"cog-fast"`, `"id":"tiny"`, conoltest.VisionModel)
	rig.Equal(t, "the catalogue's key got out", strings.Contains(models.Body+d.Log.String(), conoltest.CatalogueKey), false)
	for _, id := range []string{"vendor/small-1", "vendor%2Fsmall-1"} {
		rig.Contains(t, d.Get(base+"/models/"+id, "Authorization", chat).Body, `{"id":"vendor/small-1","object":"model"`)
	}

	for _, test := range []struct {
		path, key string
		status    int
		said      string
	}{
		{"/chat/completions", chat, 200, `"model":"tiny"`},
		{"/chat/completions", "Bearer wrong", 401, `"type":"authentication_error"`},
	} {
		got := d.Send("POST", base+test.path, strings.NewReader(string(openai.Question("Name a prime.", "tiny", "", false))), "Authorization", test.key)
		rig.Equal(t, "the status of "+got.Body, got.Status, test.status)
		rig.Contains(t, got.Body, test.said)
	}
}

func TestAsk(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	standIn := site.use(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Thinking: "Pick a small one.", Text: "Seven is prime."})})
	for _, test := range []struct {
		stdin  string
		args   []string
		sent   conoltest.Chat
		stderr string
	}{
		{"", []string{"Name a prime."}, conoltest.Chat{Prompt: "Name a prime.", Preset: "flash"}, ""},
		{"Name one.\n", []string{"--thinking"}, conoltest.Chat{Prompt: "Name one.\n", Preset: "flash"}, "Pick a small one.\n"},
		{"\xff\xfe7\x00", []string{"Is it?", "--model", "cog-pro", "--effort", "low"}, conoltest.Chat{Prompt: "Is it?\n\n7", Preset: "pro", Effort: "low"}, ""},
		{"", []string{"?", "-m", conoltest.PremiumModel}, conoltest.Chat{Prompt: "?", Model: conoltest.PremiumModel},
			"signedin: conol: the site answers with claude-haiku-4-5 in place of premium-1\n"},
	} {
		result := d.Pipe(test.stdin, append([]string{"ask", "conol"}, test.args...)...)
		result.OK()
		chats := standIn.Chats()
		rig.Equal(t, "standard output", result.Stdout, "Seven is prime.\n")
		rig.Equal(t, "standard error", result.Stderr, test.stderr)
		rig.Equal(t, "the chat", fmt.Sprintf("%q", chats[len(chats)-1]), fmt.Sprintf("%q", test.sent))
	}
	var whole openai.Completion
	rig.Must(t, json.Unmarshal([]byte(d.OK("ask", "conol", "?", "--json")), &whole))
	rig.Equal(t, "the content in JSON", *whole.Choices[0].Message.Content, "Seven is prime.")
}

func TestAskPrintsBeforeTheTurnEnds(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	hold := make(chan struct{})
	site.use(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Text: "Seven.\n", Hold: hold})})
	cmd := d.Command("signedin", "ask", "conol", "Name a prime.")
	stdout, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	in := bufio.NewReader(stdout)
	line, _ := in.ReadString('\n')
	close(hold)
	rest, _ := io.ReadAll(in)
	rig.Must(t, cmd.Wait())
	rig.Equal(t, "the output", line+string(rest), "Seven.\n")
}

func TestAskFails(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	standIn := site.use(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Text: "Sev", Error: "overloaded"})})
	d.Run("ask", "conol").Fails(2, "there is no prompt")
	d.Pipe("\x89PNG\x00", "ask", "conol").Fails(2, "not text")
	d.Pipe(strings.Repeat("x", openai.MaxPrompt+1), "ask", "conol").Fails(2, "over the limit of 8 MiB")
	d.Run("ask", "conol", "?", "--model", "gpt-9").Fails(2, `no model "gpt-9"`+"\nsignedin: hint: use one of cog-fast, cog-pro, ")
	d.Run("ask", "conol", "?", "--effort", "hard").Fails(2, `"hard"`)
	d.Run("ask", "nowhere", "?").Fails(2, "nowhere")
	rig.Equal(t, "chats paid for", len(standIn.Chats()), 0)

	cut := d.Run("ask", "conol", "?")
	cut.Fails(1, "signedin: conol: the chat failed: overloaded")
	rig.Equal(t, "what came first", cut.Stdout, "Sev\n")

	site.Revoke(t)
	d.Run("ask", "conol", "?").Fails(3, "signedin login conol")
	d.Stop()
	d.Run("ask", "conol", "?").Fails(4)
}

package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/testing/conoltest"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// chatClients runs the real clients in sdk/, each in a network namespace from
// which it can reach only the daemon's TCP listener.
type chatClients struct {
	daemon      *rig.Daemon
	socket, key string
}

func newChatClients(t *testing.T, d *rig.Daemon) *chatClients {
	testsite.Need(t, "unshare", "ip")
	if d.Finish(d.Command("unshare", "-rn", "true")).Status != 0 {
		t.Skip("needs namespaces")
	}
	c := &chatClients{daemon: d, socket: filepath.Join(d.Dir, "relay.sock"), key: d.Grant("conol", "chat")}
	target, err := url.Parse(d.TCP)
	rig.Must(t, err)
	listener, err := net.Listen("unix", c.socket)
	rig.Must(t, err)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	relay := &httptest.Server{Listener: listener, Config: &http.Server{Handler: proxy}}
	relay.Start()
	t.Cleanup(relay.Close)
	return c
}

// clientOutcome is what sdk/isolated.mjs prints.
type clientOutcome struct {
	Text, Error    string
	IDs            [][]string
	Tokens, Status int
}

// run runs a client whose home, and Codex's working folder, is home.
func (c *chatClients) run(t *testing.T, client, way, home string) clientOutcome {
	t.Helper()
	node := testsite.Node(t, filepath.Join(rig.Root(), "internal", "testing", "e2e", "sdk"), "isolated.mjs", c.socket, client, way)
	cmd := c.daemon.Command("unshare", append([]string{"-rn"}, node.Args...)...)
	cmd.Dir = node.Dir
	cmd.Env = slices.Concat(node.Env, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OPENAI_API_KEY=" + c.key})
	result := c.daemon.Finish(cmd)
	var outcome clientOutcome
	if err := json.Unmarshal([]byte(result.Stdout), &outcome); err != nil {
		t.Fatalf("%s printed no outcome:\n%s%s", client, result.Stdout, result.Stderr)
	}
	return outcome
}

func eachSDK(t *testing.T, f func(t *testing.T, sdk, way string)) {
	for _, sdk := range []string{"openai-chat", "openai-responses", "ai-compatible", "ai-openai", "agents"} {
		for _, way := range []string{"whole", "streamed"} {
			t.Run(sdk+"/"+way, func(t *testing.T) { f(t, sdk, way) })
		}
	}
}

// investigates is a model that reads two tasks at once, then a third, and then
// says what it read.
func investigates(c conoltest.Chat) conoltest.Reply {
	read := func(name string) string { return c.Call("read_scheduled_task", `{"name":"`+name+`"}`) }
	switch results := c.Results(); len(results) {
	case 0:
		return conoltest.Reply{Thinking: "Two look odd.", Text: "Let me look.\n" + read("Backup") + read("Updater")}
	case 2:
		return conoltest.Reply{Text: read("Cleanup")}
	default:
		return conoltest.Reply{Text: "I read " + strings.Join(results, ", ") + "."}
	}
}

func TestSDKsFinishAToolLoopAcrossARevocation(t *testing.T) {
	t.Parallel()
	site, home := startConol(t), rig.NewHome(t)
	home.AddSite("conol", site.Site, conolProtocol, "sign_ins_per_hour = 20")
	d := home.Serve("--listen", "127.0.0.1:0")
	d.OK("token", "conol")
	clients := newChatClients(t, d)

	eachSDK(t, func(t *testing.T, sdk, way string) {
		// The session ends just after a request has been let in. That is the first
		// chat's stream, so that the second's creation is refused, or the second's
		// creation, so that its stream is.
		var revoked atomic.Bool
		standIn := site.use(conoltest.Options{Reply: investigates, Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
			due := len(site.standIn.Load().Chats()) == 1 && (r.Method == http.MethodPost) == (way == "streamed")
			if due && revoked.CompareAndSwap(false, true) {
				site.Revoke(t)
			}
			return false
		}})
		passwords := site.Passwords()

		got := clients.run(t, sdk, way, t.TempDir())
		rig.Equal(t, "the error", got.Error, "")
		rig.Equal(t, "the answer", got.Text, "I read <Task>Backup</Task>, <Task>Updater</Task>, <Task>Cleanup</Task>.")
		rig.Equal(t, "turns", len(got.IDs), 3)
		rig.Equal(t, "calls in the first turn", len(got.IDs[0]), 2)
		rig.Equal(t, "distinct ids", len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(got.IDs...))))), 3)
		rig.Equal(t, "tokens", got.Tokens, conoltest.ContextTokens)
		rig.Equal(t, "chats paid for", len(standIn.Chats()), 3)
		rig.Equal(t, "new sign-ins", site.Passwords()-passwords, 1)
	})
}

func TestSDKsDoNotRetryWhatWasPaidFor(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	clients := newChatClients(t, d)
	eachSDK(t, func(t *testing.T, sdk, way string) {
		standIn := site.use(conoltest.Options{Reply: conoltest.Always(conoltest.Reply{Text: "Let me", Error: "overloaded"})})
		rig.Contains(t, clients.run(t, sdk, way, t.TempDir()).Error, "conol: the chat failed: overloaded")
		rig.Equal(t, "chats paid for", len(standIn.Chats()), 1)
	})
	site.Revoke(t)
	got := clients.run(t, "openai-responses", "streamed", t.TempDir())
	rig.Equal(t, "the status once signed out", got.Status, http.StatusForbidden)
	rig.Contains(t, got.Error, "signedin login conol")
}

func TestTheAISDKIsToldItsOneSetting(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	site.use(conoltest.Options{Reply: investigates})
	got := newChatClients(t, d).run(t, "ai-openai", "unset", t.TempDir())
	rig.Equal(t, "the status", got.Status, http.StatusBadRequest)
	rig.Contains(t, got.Error, "providerOptions: { openai: { store: false } }")
}

// Codex offers other tools, in other shapes, to a model whose name it knows.
func TestCodexFinishesAToolLoop(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t, "[models]", `"gpt-5.5" = "cog-pro"`, `"gpt-5.6-sol" = "cog-pro"`)
	clients := newChatClients(t, d)
	type step struct{ tool, arguments, result string }
	read := step{"exec_command", `{"cmd":"cat task.xml"}`, "<Task>Backup</Task>"}
	for model, steps := range map[string][]step{
		"cog-fast": {read, {"goals.get_goal", `{}`, `"goal":null`}},
		"gpt-5.5": {
			{"apply_patch", `{"input":"*** Begin Patch\n*** Add File: note.txt\n+Checked.\n*** End Patch"}`, "note.txt"},
			{"exec_command", `{"cmd":"cat note.txt"}`, "Checked."},
		},
		"gpt-5.6-sol": {{"functions.exec", `{"input":"text(await tools.exec_command({cmd: 'cat task.xml'}))"}`, read.result}},
	} {
		t.Run(model, func(t *testing.T) {
			standIn := site.use(conoltest.Options{Reply: func(c conoltest.Chat) conoltest.Reply {
				done := len(c.Results())
				if done == len(steps) {
					return conoltest.Reply{Text: "Nothing changed."}
				}
				return conoltest.Reply{Thinking: "Hm.", Text: "Let me look.\n" + c.Call(steps[done].tool, steps[done].arguments)}
			}})
			home := t.TempDir()
			d.Write(filepath.Join(home, "task.xml"), read.result)
			got := clients.run(t, "codex", model, home)
			rig.Equal(t, "the error", got.Error, "")
			rig.Equal(t, "the answer", got.Text, "Nothing changed.")
			chats := standIn.Chats()
			rig.Equal(t, "chats paid for", len(chats), len(steps)+1)
			for i, result := range chats[len(steps)].Results() {
				rig.Contains(t, result, steps[i].result)
			}
		})
	}
}

// Codex has its own rules for what to retry, and a stream can fail in three places.
func TestStreamingClientsOfResponsesPayOnce(t *testing.T) {
	t.Parallel()
	site, d := importedConol(t)
	clients := newChatClients(t, d)
	for client, way := range map[string]string{"codex": "cog-fast", "ai-openai": "streamed", "agents": "streamed"} {
		for said, reply := range map[string]conoltest.Reply{
			"cannot tell whether":     {Lost: true},
			"ended with no answer":    {},
			"chat failed: overloaded": {Text: "Let me", Error: "overloaded"},
		} {
			t.Run(client+"/"+said, func(t *testing.T) {
				standIn := site.use(conoltest.Options{Reply: conoltest.Always(reply)})
				rig.Contains(t, clients.run(t, client, way, t.TempDir()).Error, said)
				rig.Equal(t, "chats paid for", len(standIn.Chats()), 1)
			})
		}
	}
}

package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/signedin/signedin/internal/child"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

// HookTimeout is how long a hook may run.
const HookTimeout = 30 * time.Second

// Hooks runs sites' hooks. Each hook of a site runs one at a time; of the
// events that come meanwhile, only the latest is kept.
type Hooks struct {
	log     *slog.Logger
	dir     string
	timeout time.Duration
	ctx     context.Context
	stop    context.CancelFunc
	wg      sync.WaitGroup
	desktop sync.Mutex // one notify-send at a time, however many sites need a person

	mu      sync.Mutex
	running map[hookID]*hookRun // to the run that waits behind it, or nil
}

type hookID struct{ site, key string }

type hookRun struct {
	args  []string
	event session.Event
}

// NewHooks returns a runner whose commands start in dir.
func NewHooks(log *slog.Logger, dir string) *Hooks {
	h := &Hooks{log: log, dir: dir, timeout: HookTimeout, running: map[hookID]*hookRun{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Run starts the hook for ev, if there is one, and does not wait for it.
func (h *Hooks) Run(site *site.Site, ev session.Event) {
	key, args := hookFor(site.Hooks, ev)
	if args == nil {
		return
	}
	id, run := hookID{site.Name, key}, &hookRun{args, ev}
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, busy := h.running[id]; busy {
		h.running[id] = run
		return
	}
	h.running[id] = nil
	h.wg.Go(func() {
		for ; run != nil; run = h.next(id) {
			if err := h.run(id, run); err != nil {
				h.log.Warn("a hook failed", "site", id.site, "hook", id.key, "error", err)
			}
		}
	})
}

func (h *Hooks) next(id hookID) *hookRun {
	h.mu.Lock()
	defer h.mu.Unlock()
	run := h.running[id]
	if h.running[id] = nil; run == nil {
		delete(h.running, id)
	}
	return run
}

const desktopKey = "notify-send"

func hookFor(hooks site.Hooks, ev session.Event) (key string, args []string) {
	var summary string
	switch ev.Type {
	case session.EventSignedIn, session.EventRenewed:
		return "on_renewed", hooks.OnRenewed
	case session.EventNeedsLogin:
		key, args, summary = "on_needs_login", hooks.OnNeedsLogin, " needs you to sign in"
	case session.EventExpiring:
		key, args, summary = "on_expiring", hooks.OnExpiring, " will soon need you to sign in"
	default:
		return "", nil
	}
	if args != nil {
		return key, args
	}
	// notify-send reads backslash escapes in the body, and the desktop reads markup.
	body := strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(ev.Reason + "\n" + ev.Hint)
	return desktopKey, []string{"notify-send", "--app-name=signedin", "--", ev.Site + summary, body}
}

func (h *Hooks) run(id hookID, run *hookRun) error {
	if id.key == desktopKey {
		h.desktop.Lock()
		defer h.desktop.Unlock()
	}
	ctx, cancel := context.WithTimeout(h.ctx, h.timeout)
	defer cancel()
	cmd, ev := child.Command(ctx, run.args), run.event
	cmd.Dir = h.dir
	cmd.Env = append(cmd.Env, "SIGNEDIN_SITE="+ev.Site, "SIGNEDIN_EVENT="+string(ev.Type), "SIGNEDIN_STATE="+string(ev.State),
		"SIGNEDIN_REASON="+ev.Reason, "SIGNEDIN_HINT="+ev.Hint)
	if !ev.ExpiresAt.IsZero() {
		cmd.Env = append(cmd.Env, "SIGNEDIN_EXPIRES_AT="+ev.ExpiresAt.UTC().Format(time.RFC3339))
	}
	switch err := cmd.Run(); {
	case err == nil, id.key == desktopKey && errors.Is(err, exec.ErrNotFound):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("killed after %s", h.timeout)
	default:
		return err
	}
}

// Close gives running hooks a moment, and then kills them.
func (h *Hooks) Close() {
	defer time.AfterFunc(2*time.Second, h.stop).Stop()
	h.wg.Wait()
	h.stop()
}

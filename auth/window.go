package auth

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/signedin/signedin/auth/internal/chrome"
	"github.com/signedin/signedin/auth/internal/form"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/trace"
	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	// A page is at rest when it has been quiet for restAfter, or busy for busyPatience.
	restAfter    = 700 * time.Millisecond
	busyPatience = 5 * time.Second
	// better-auth's rate limiter forgets a client only after ten quiet seconds.
	// The first few changes are offered sooner than that.
	quickOffers = 15
	quickGap    = time.Second
	slowGap     = 11 * time.Second

	formGap      = 400 * time.Millisecond // between looks for a form, which are work for the page
	maxAddresses = 200
)

// window follows a person's sign-in, and decides when it is worth an offer. Each
// one costs the site some requests, and may cost the daemon a Chrome of its own.
type window struct {
	chrome *chrome.Chrome
	site   *site.Site
	// opened is set once the login page has been sought. Until then a look for a
	// form would make the page's script forget the link that is about to be followed.
	opened atomic.Bool

	now      snapshot
	changed  time.Time // when the snapshot's outline last did
	arrived  time.Time // when the present page came, or its form went
	showForm bool
	formRead bool // showForm is of this very snapshot
	formAt   time.Time
	others   []*url.URL // what other tabs and pop-ups have shown

	offers    int
	offered   snapshot
	offeredAt time.Time
	verdict   Verdict
}

// snapshot is a window at one moment.
type snapshot struct {
	credential site.Credential
	tabs       chrome.Tabs
	touches    int
	outline    string // all but the values in storage, which many pages change without end
}

func newWindow(c *chrome.Chrome, s *site.Site) *window {
	return &window{chrome: c, site: s, showForm: true}
}

// watch returns nil once an offer is accepted.
func (w *window) watch(ctx context.Context, accept Accept) error {
	ticker := time.NewTicker(snapshotEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		open := w.look(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if w.isDue(open) {
			err := w.offer(ctx, accept)
			if err != nil || w.verdict == Accepted {
				return err
			}
		}
		if !open {
			return ErrWindowClosed
		}
	}
}

// look takes a snapshot, and reports whether the window is still there.
func (w *window) look(ctx context.Context) (open bool) {
	credential, err := w.chrome.Credential(ctx)
	if err != nil {
		return false
	}
	// This is asked second, so that a jar emptied by the closing is not taken.
	tabs, err := w.chrome.Tabs(ctx)
	if err != nil || tabs.IsEmpty() {
		return false
	}
	next := snapshot{credential: credential, tabs: tabs, touches: w.chrome.Status().Touches}
	next.outline = w.outlineOf(next)
	if next.outline != w.now.outline {
		w.changed = time.Now()
	}
	if fmt.Sprint(tabs) != fmt.Sprint(w.now.tabs) {
		w.arrived = time.Now()
		w.others = append(w.others, tabs.Others...)
		w.others = w.others[max(0, len(w.others)-maxAddresses):]
	}
	w.now = next
	w.lookForForm(ctx)
	return true
}

func (w *window) lookForForm(ctx context.Context) {
	w.formRead = false
	if !w.opened.Load() || w.chrome.Status().Navigating || time.Since(w.formAt) < formGap {
		return
	}
	inView, err := form.InView(ctx, w.chrome, w.site)
	w.formAt = time.Now()
	if err != nil {
		return
	}
	w.formRead = true
	if w.showForm && !inView {
		// Some sites promote the cookie that a visitor already has, so this is news in itself.
		w.arrived, w.changed, w.offered = time.Now(), time.Now(), snapshot{}
	}
	w.showForm = inView
}

func (w *window) outlineOf(s snapshot) string {
	var outline strings.Builder
	fmt.Fprintln(&outline, s.tabs)
	for _, c := range s.credential.Jar.Filter(w.site.Owns).Cookies() {
		fmt.Fprintln(&outline, c.Name, c.Value)
	}
	for _, item := range s.credential.Storage.Filter(w.site.OwnsItem).Items() {
		fmt.Fprintln(&outline, item.Key)
	}
	return outline.String()
}

func (w *window) isDue(open bool) bool {
	storageMoved := !w.now.credential.Storage.Equal(w.offered.credential.Storage)
	touched := w.now.touches != w.offered.touches
	personMovedIt := storageMoved && touched
	news := w.now.outline != w.offered.outline || personMovedIt
	maybeNews := news || storageMoved || w.verdict == Unsure
	if !open {
		// Closing a window that shows no form also says that the person is done.
		tried := w.hasActed() || !w.showForm
		return tried && maybeNews
	}
	if !w.hasActed() || !w.showsTheApp() || !w.isAtRest() {
		return false
	}
	waited := time.Since(w.offeredAt)
	if news && w.offers < quickOffers {
		return waited >= quickGap
	}
	return maybeNews && waited >= slowGap
}

// hasActed reports whether a session could be the person's. Until then it is a
// guest's, which some sites hand to anyone.
func (w *window) hasActed() bool {
	if w.now.touches > 0 || len(w.others) > 0 {
		return true
	}
	// A provider that remembers the person needs no touch.
	return slices.ContainsFunc(w.addresses(), func(u *url.URL) bool { return !w.site.Covers(u) && w.site.MayTypeAt(u) })
}

// showsTheApp reports whether the person is on the site and past its forms. A
// request with the browser's cookies can spoil a form that is being filled in.
func (w *window) showsTheApp() bool {
	first := w.now.tabs.First
	// A magic link may be opened in a tab of its own, whose forms cannot be seen.
	elsewhere := func(u *url.URL) bool {
		samePage := first != nil && u.Path == first.Path
		return w.site.Covers(u) && !samePage
	}
	if slices.ContainsFunc(w.now.tabs.Others, elsewhere) {
		return true
	}
	return first != nil && w.site.Covers(first) && w.formRead && !w.showForm
}

// isAtRest waits for the calls with which a page completes its sign-in.
func (w *window) isAtRest() bool {
	status := w.chrome.Status()
	if status.Navigating {
		return false
	}
	busy := status.Loading || status.Calling || time.Since(status.Active) < restAfter
	if !busy && time.Since(w.changed) >= restAfter {
		return true
	}
	return time.Since(w.arrived) >= busyPatience
}

// A page may send the password itself in a header, and that must never be stored.
var passwordHeader = lazy.Regexp(`(?i)pass|pwd`)

func (w *window) offer(ctx context.Context, accept Accept) (err error) {
	w.offers++
	w.offered = w.now
	credential := w.now.credential
	_, memory := trace.Headers(w.site, sight.Sighting{Credential: credential, Exchanges: w.chrome.Exchanges()})
	credential.Storage = credential.Storage.Merge(memory.Filter(func(item session.Item) bool {
		return item.Area == session.AreaMemory && !passwordHeader().MatchString(item.Key)
	}))
	w.verdict, err = accept(ctx, credential.Kept(w.site))
	w.offeredAt = time.Now()
	return err
}

// addresses returns those of the documents that the window has shown or passed through.
func (w *window) addresses() []*url.URL {
	var all []*url.URL
	for _, x := range w.chrome.Exchanges() {
		if x.Document {
			all = append(all, x.URL)
		}
	}
	return append(all, w.others...)
}

// Package chrome runs one throwaway Chrome with one tab. It is the only package
// that knows chromedp and the DevTools protocol, and it knows nothing of signing in.
package chrome

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/signedin/signedin/internal/site"
)

// Options say which Chrome to start, and how.
type Options struct {
	Path    string
	WorkDir string
	Window  bool // show a window, and leave its dialogs to the person
	Proxy   Proxy
	Roots   []*x509.Certificate // trusted besides Chrome's own
	// Script runs in every frame, in a world that the page cannot reach. Call
	// runs its functions, and it may call pageChanged("") to fire Changed.
	Script string

	Site      *site.Site // whose credential the browser holds
	UserAgent string     // empty means signedin's name and then Chrome's own
	Bodies    bool       // keep the bodies of answers, for Exchanges

	inMemory bool // Chrome reads no cookies from the profile, and writes no cookies or cache to it
}

const (
	worldName   = "signedin"
	bindingName = "pageChanged"
)

// Chrome is a running browser. Close must be called.
type Chrome struct {
	options Options
	profile *profile
	life    context.Context // ends with the process
	kill    func()
	browser *chromedp.Browser
	tab     *process
	replies sync.WaitGroup // goroutines that answer events
	changed chan struct{}

	userAgent string

	mu      sync.Mutex
	closed  bool
	frames  []Frame
	blank   bool // the tab is being sent to a blank page, of which nothing is noted
	storage mirror
	history history
	prompts prompts
	traffic
}

// ErrProfile means that the profile's folder could not be made.
var ErrProfile = errors.New("the browser's profile cannot be made")

// Start runs Chrome on a blank page. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Chrome, error) {
	if options.Window && options.UserAgent == "" {
		agent, err := windowAgent(ctx, options)
		if err != nil {
			return nil, err
		}
		options.UserAgent = agent
	}
	profile, err := options.makeProfile(false)
	if err != nil {
		return nil, err
	}
	// A whole Chrome that is incognito keeps a second set of cookies, and treats sites differently.
	options.inMemory = IsShell(options.Path)
	return startIn(ctx, profile, options)
}

// startIn takes over profile.
func startIn(ctx context.Context, profile *profile, options Options) (*Chrome, error) {
	c := &Chrome{
		options: options, profile: profile, tab: &process{}, changed: make(chan struct{}, 1),
		userAgent: options.UserAgent,
		storage:   mirror{shelves: map[shelf]map[string]string{}},
		history: history{
			latest:      map[network.RequestID]*exchange{},
			cookieLines: map[network.RequestID][]cookieLines{},
		},
	}
	root, abort := context.WithCancel(context.Background())
	allocator, wait := chromedp.NewExecAllocator(root, options.command(profile.path())...)
	// chromedp's log lines can quote protocol messages, and so secrets.
	silent := chromedp.WithLogf(func(string, ...any) {})
	life, cancel := chromedp.NewContext(allocator, c.listen(c.tab), silent, chromedp.WithChildTargets(c.prepareChild))
	c.life, c.kill = life, func() { abort(); cancel(); wait() }

	defer context.AfterFunc(ctx, abort)()
	if err := c.attach(life, c.tab); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.browser = chromedp.FromContext(life).Browser
	if err := c.nameAgent(life); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close ends every process of the browser and removes its profile.
func (c *Chrome) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.kill()
	c.replies.Wait()
	return c.profile.remove()
}

// Exited is closed when the browser has gone.
func (c *Chrome) Exited() <-chan struct{} { return c.life.Done() }

// Changed receives when the page or its traffic may have changed.
func (c *Chrome) Changed() <-chan struct{} { return c.changed }

func (c *Chrome) notify() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// Describe returns the browser's name and version, and whether it runs in its
// sandbox. A Chrome that cannot set one up does not start, so the flags tell.
func (c *Chrome) Describe(ctx context.Context) (product string, sandboxed bool, err error) {
	version, err := cdp.Call(ctx, c.browser, browser.GetVersion, cdp.Empty{})
	if err != nil {
		return "", false, err
	}
	line, err := cdp.Call(ctx, c.browser, browser.GetBrowserCommandLine, cdp.Empty{})
	return version.Product, !slices.Contains(line.Arguments, "--no-sandbox"), err
}

// Package daemon puts the parts together and runs them.
package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/lend/audit"
	"github.com/signedin/signedin/internal/lend/grant"
	"github.com/signedin/signedin/internal/notify"
	"github.com/signedin/signedin/internal/server"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/internal/socket"
	"github.com/signedin/signedin/internal/version"
	"github.com/signedin/signedin/refresher"
	"github.com/signedin/signedin/session"
	"github.com/signedin/signedin/store"
)

// drainTime is how long a stop lets requests finish.
const drainTime = 10 * time.Second

// Options are the flags of "signedin serve".
type Options struct {
	Listen  string // a loopback address for grants; empty for none
	KeyFile string
	Log     *slog.Logger
}

type daemon struct {
	log      *slog.Logger
	sitesDir string
	sites    *refresher.Refresher
	files    *files
	routes   *server.Server
	events   notify.Hub
	hooks    *notify.Hooks
	changed  chan struct{} // holds a value while systemd's status line is stale
	tidy     *tidier

	reloading sync.Mutex
}

// Serve runs the daemon until ctx ends. SIGHUP reloads the site files.
func Serve(ctx context.Context, o Options) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	// A log that nobody reads any more must not end the daemon. Children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	health, makeKey, err := places(o)
	if err != nil {
		return err
	}
	db, err := store.Open(storePath(health.StateDir), health.KeyFile, makeKey)
	if err != nil {
		return err
	}
	defer db.Close()
	grants, err := grant.Open(db, o.Log)
	if err != nil {
		return err
	}
	defer grants.Close()
	unix, tcp, err := listen(o.Listen)
	if err != nil {
		return err
	}
	defer unix.Close()
	health.Socket = unix.Addr().String()
	if tcp != nil {
		defer tcp.Close()
		health.Listen = tcp.Addr().String()
	}

	d := &daemon{
		log: o.Log, sitesDir: health.SitesDir, changed: make(chan struct{}, 1),
		hooks: notify.NewHooks(o.Log, health.SitesDir), tidy: newTidier(),
	}
	defer d.tidy.stop()
	defer d.hooks.Close()
	browser := Browser(o.Log)
	browser.Screenshots = screenshotsDir(health.StateDir)
	if err := browser.Sweep(); err != nil {
		o.Log.Warn("cannot remove an old browser profile", "error", err)
	}
	d.files, err = openFiles(db, health)
	if err != nil {
		return err
	}
	d.sites, err = refresher.New(refresher.Config{
		Store: db, Log: o.Log, Verifier: browser, Methods: browser.Methods(), Secrets: auth.Secrets,
		WriteSinks: d.files.sinks.Write, Announce: d.announce,
	})
	if err != nil {
		return err
	}
	defer d.sites.Close()
	routes := &server.Server{
		Sites: d.sites, Grants: grants, Audit: audit.New(health.StateDir, o.Log), Events: &d.events,
		Health: health, Log: o.Log, Reload: d.reload, Forget: d.forget, Used: d.tidy.used, Stopping: ctx,
	}
	defer routes.Audit.Flush()
	d.routes = routes
	loaded, err := d.reload()
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // reading the store left as much garbage as it holds

	listeners := []*server.Listener{{Listener: unix, Admit: socket.SameUser, Handler: routes.ServeSocket}}
	attrs := []slog.Attr{
		slog.String("version", version.Number), slog.Int("sites", loaded.Sites), slog.String("socket", health.Socket),
	}
	if tcp != nil {
		listeners = append(listeners, &server.Listener{Listener: tcp, Handler: routes.ServeTCP})
		attrs = append(attrs, slog.String("listen", health.Listen))
	}
	var failure error
	var once sync.Once
	for _, l := range listeners {
		l.Log, l.Used = o.Log, d.tidy.used
		l.Start(func(err error) { once.Do(func() { failure = err }); fail(err) })
	}
	o.Log.LogAttrs(ctx, slog.LevelInfo, "listening", attrs...)

	d.supervise(ctx, hangups)

	o.Log.Info("stopping")
	draining, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	var wg sync.WaitGroup
	for _, l := range listeners {
		wg.Go(func() { l.Drain(draining) })
	}
	wg.Go(func() { routes.DrainSockets(draining) })
	wg.Wait()
	return failure
}

// places finds the folders and the key. Only the default key may be made.
func places(o Options) (h api.Health, makeKey bool, err error) {
	h = api.Health{OK: true, Version: version.Number}
	if h.StateDir, err = config.StateDir(); err != nil {
		return h, false, err
	}
	if h.SitesDir, err = config.SitesDir(); err != nil {
		return h, false, err
	}
	credential, ok := config.Credential(config.KeyCredential)
	if !ok {
		credential = ""
	}
	given := cmp.Or(o.KeyFile, credential)
	h.KeyFile, err = filepath.Abs(cmp.Or(given, filepath.Join(filepath.Dir(h.SitesDir), "key")))
	return h, given == "", err
}

// Browser returns the browser as the daemon and the commands all use it.
func Browser(log *slog.Logger) *auth.Browser {
	b := &auth.Browser{Path: os.Getenv("SIGNEDIN_BROWSER"), Log: log}
	if dir := os.Getenv("RUNTIME_DIRECTORY"); dir != "" {
		b.WorkDir = filepath.Join(dir, "chrome")
	} else {
		b.WorkDir = socket.Scratch("chrome")
	}
	return b
}

func (d *daemon) reload() (api.Reloaded, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	sites, broken, err := config.Load(d.sitesDir)
	if err != nil {
		return api.Reloaded{}, err
	}
	if err := d.files.configure(sites, broken); err != nil {
		d.log.Error("cannot remove a sink", "error", err)
	}
	// A grant that is not bound yet belongs to the site as it was, if there was one.
	d.routes.BindGrants()
	result := api.Reloaded{Sites: len(sites), Notes: d.sites.Configure(sites, broken)}
	d.routes.BindGrants()
	d.routes.SyncSockets()
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		d.log.Error("a site file has a mistake", "site", name, "error", broken[name])
		result.Errors = append(result.Errors, broken[name].Error())
	}
	d.noteChange()
	return result, nil
}

func (d *daemon) announce(site *site.Site, ev session.Event) {
	logEvent(d.log, ev)
	d.events.Publish(ev)
	d.hooks.Run(site, ev)
	d.noteChange()
}

func (d *daemon) noteChange() {
	d.tidy.used()
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

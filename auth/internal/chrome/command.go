package chrome

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp"
)

const nowhere = "http://127.0.0.1:0/"

// commonFlags are those of a driven and of a plain Chrome. chromedp's defaults are
// not used: they switch off protections that a page with a password on it should keep.
func (o Options) commonFlags() []string {
	flags := []string{
		"no-first-run", "no-default-browser-check",
		"password-store=basic", "use-mock-keychain",
		"disable-background-networking", "disable-component-update", "disable-sync", "disable-breakpad",
		"disable-default-apps", "disable-extensions", "disable-field-trial-config",
		"disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,Translate,MediaRouter,OptimizationHints," +
			"AutofillServerCommunication,NetworkTimeServiceQuerying," +
			// With these two, each page of the same site is given a new frame and compositor.
			"BackForwardCache,RenderDocument",
		// These services of Chrome's own have no switch. It refuses to dial port 0.
		"gaia-url=" + nowhere, "gcm-checkin-url=" + nowhere, "component-updater=url-source=" + nowhere,
	}
	if o.Window {
		flags = append(flags, "window-size=1100,850", "ozone-platform-hint=auto")
	} else {
		flags = append(flags,
			"headless", "window-size=1280,900", "mute-audio", "disable-gpu", "disable-dev-shm-usage",
			"disable-remote-fonts",
			// The GPU process then loads no emulation of a graphics card, which only WebGL would use.
			"disable-software-rasterizer",
			// One process fewer to start. The GPU process stays apart, for the sake of its sandbox.
			"enable-features=NetworkServiceInProcess2",
		)
	}
	return append(flags, o.Proxy.flags()...)
}

// command says how a driven Chrome is run.
func (o Options) command(dir string) []chromedp.ExecAllocatorOption {
	flags := append(o.commonFlags(), "enable-automation")
	if o.inMemory {
		flags = append(flags, "incognito")
	}
	if o.UserAgent != "" {
		flags = append(flags, "user-agent="+o.UserAgent)
	}

	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(o.Path),
		chromedp.UserDataDir(filepath.Join(dir, userDataDir)),
		chromedp.Flag("no-sandbox", !CanSandbox()),
		chromedp.NoInheritEnv,
		chromedp.Env(o.environment(dir)...),
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) { confine(cmd, dir) }),
	}
	for _, flag := range flags {
		if name, value, ok := strings.Cut(flag, "="); ok {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	return options
}

// confine runs cmd in dir, and in a process group of its own. There Chrome misses
// the terminal's Ctrl-C, and one signal ends all of its processes.
func confine(cmd *exec.Cmd, dir string) {
	cmd.Dir = dir
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// CanSandbox is false for root, as whom Chrome refuses to start with its sandbox.
func CanSandbox() bool { return os.Geteuid() != 0 }

func (o Options) environment(dir string) []string {
	// Chrome makes a socket under TMPDIR, and dies if that path is over 107
	// bytes. It runs in dir, so a relative path is as good and always short.
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR=."}
	home, _ := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return append(env, "HOME="+home)
	}
	env = append(env, "HOME="+dir)
	if !o.Window {
		return env
	}
	// Of two values the later counts, so this one is only X11's default.
	env = append(env, "XAUTHORITY="+filepath.Join(home, ".Xauthority"))
	for _, name := range []string{
		"DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "XDG_CURRENT_DESKTOP",
		"DBUS_SESSION_BUS_ADDRESS", "LANG", "LANGUAGE", "LC_ALL", "GTK_IM_MODULE", "XMODIFIERS", "GDK_SCALE",
	} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

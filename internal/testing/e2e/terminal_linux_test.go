package e2e

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// atTerminal starts signedin on a pseudo-terminal. It returns the keyboard, the screen, and a function that waits for success.
func atTerminal(d *rig.Daemon, args ...string) (io.Writer, *rig.Buffer, func()) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	rig.Must(d.T, err)
	d.T.Cleanup(func() { _ = master.Close() })
	rig.Must(d.T, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	rig.Must(d.T, err)
	tty, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(n)), os.O_RDWR|syscall.O_NOCTTY, 0)
	rig.Must(d.T, err)
	defer tty.Close()

	cmd, screen, shown := d.Command("signedin", args...), new(rig.Buffer), make(chan struct{})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	rig.Must(d.T, cmd.Start())
	go func() { _, _ = io.Copy(screen, master); close(shown) }()
	return master, screen, func() { <-shown; rig.Must(d.T, cmd.Wait()) }
}

func TestLongPasteAtATerminal(t *testing.T) {
	t.Parallel()
	site, d := imported(t, testsite.Options{})
	header := site.SignIn(t).Header(site.Config().URL, time.Now())
	keyboard, screen, wait := atTerminal(d, "import", "notes")
	rig.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "paste") })
	_, err := io.WriteString(keyboard, "long="+strings.Repeat("x", 5000)+"; "+header+"\r\x04")
	rig.Must(t, err)
	wait()
	rig.Contains(t, header, d.OK("token", "notes"))
	rig.Equal(t, "the paste is shown", strings.Contains(screen.String(), "xxx"), false)
}

func TestTokenShowsItsWaitAtATerminal(t *testing.T) {
	t.Parallel()
	site, home, release := testsite.Start(t, testsite.Options{}), rig.NewHome(t), make(chan struct{})
	site.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/login" {
			<-release
		}
		return false
	})
	home.AddSite("notes", site)
	d := home.Serve()
	_, screen, wait := atTerminal(d, "token", "notes")
	rig.Eventually(t, "it says so", func() bool { return strings.Contains(screen.String(), "signedin: notes: signing in") })
	close(release)
	wait()
	rig.Contains(t, screen.String(), d.OK("token", "notes"))
}

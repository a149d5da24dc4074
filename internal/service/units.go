package service

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/signedin/signedin/deploy"
	"github.com/signedin/signedin/session"
)

// The drop-ins sort before the override.conf of "systemctl edit", which so has the last word.
const (
	serviceDropIn = serviceUnit + ".d/install.conf"
	socketDropIn  = socketUnit + ".d/install.conf"

	header = "# Written by \"signedin service install\", which will replace it.\n"
)

// passedOn are the variables with which the daemon finds the same files and programs as this shell.
var passedOn = []string{
	"PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
	"SIGNEDIN_CONFIG_DIR", "SIGNEDIN_STATE_DIR", "SIGNEDIN_BROWSER", "SIGNEDIN_SOCKET",
}

// files are the names that Install and Uninstall own in the folder of units.
func files() []string { return []string{serviceUnit, serviceDropIn, socketUnit, socketDropIn} }

// render returns the text of those files that are needed, by name.
func render(binary, listen string) (map[string]string, error) {
	if strings.ContainsAny(binary, `"'\`) || strings.ContainsFunc(binary, unicode.IsControl) {
		return nil, session.Errorf(session.ErrBadConfig, "systemd cannot run a program at %q", binary).
			WithHint("move it to a path with no quotes or backslashes")
	}
	if strings.Contains(binary, "/go-build") {
		return nil, session.Errorf(session.ErrBadConfig, "%s is a temporary build", binary).
			WithHint(`run "go install ./cmd/signedin", and then the installed program`)
	}
	var environment, addresses strings.Builder
	for _, name := range passedOn {
		value, err := setting(name)
		if err != nil {
			return nil, err
		}
		if value == "" {
			continue
		}
		fmt.Fprintf(&environment, "Environment=%s\n", quote(name+"="+value))
		if name == "SIGNEDIN_SOCKET" {
			fmt.Fprintf(&addresses, "ListenStream=\nListenStream=%s\n", strings.ReplaceAll(value, "%", "%%"))
		}
	}
	if listen != "" {
		// In the socket unit, the port stays open while the daemon restarts.
		fmt.Fprintf(&addresses, "ListenStream=%s\n", listen)
	}
	texts := map[string]string{
		serviceUnit:   header + strings.ReplaceAll(deploy.UserService, deploy.Binary, quote(binary)),
		serviceDropIn: header + "[Service]\n" + environment.String(),
		socketUnit:    header + deploy.UserSocket,
	}
	if addresses.Len() > 0 {
		texts[socketDropIn] = header + "[Socket]\n" + addresses.String()
	}
	return texts, nil
}

// setting returns a variable's value in a form that holds in any working folder.
func setting(name string) (string, error) {
	value := os.Getenv(name)
	isFoundOnPath := name == "SIGNEDIN_BROWSER" && !strings.Contains(value, "/")
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", session.Errorf(session.ErrBadConfig, "%s has a control character, which a unit cannot hold", name)
	case value == "", !strings.HasPrefix(name, "SIGNEDIN_"), isFoundOnPath:
		return value, nil
	}
	return filepath.Abs(value)
}

// quote makes s one word of a unit's setting.
func quote(s string) string {
	s = strings.ReplaceAll(s, "%", "%%")
	if !strings.ContainsAny(s, ` "'\`) {
		return s
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// listenAddress spells a loopback address as systemd wants it, in numbers.
func listenAddress(address string) (string, error) {
	if host, port, _ := net.SplitHostPort(address); strings.EqualFold(host, "localhost") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !parsed.Addr().IsLoopback() || parsed.Port() == 0 {
		const message = "cannot listen on %q: only a loopback address and a fixed port will do"
		return "", session.Errorf(session.ErrBadConfig, message, address).
			WithHint("write it as 127.0.0.1:8765; reach it from elsewhere through SSH")
	}
	return parsed.String(), nil
}

package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/signedin/signedin/deploy"
	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// These tests need neither root nor a running systemd.

func TestUnitsVerify(t *testing.T) {
	h := rig.NewHome(t)
	for scope, name := range map[string]string{"user": "signedin", "system": "signedin@"} {
		args := []string{"--" + scope, "verify", "--man=no", "--recursive-errors=no"} // the last makes an unknown key an error
		for _, file := range []string{name + ".service", name + ".socket"} {
			text, err := os.ReadFile(filepath.Join(scope, file))
			rig.Must(t, err)
			args = append(args, h.Write(filepath.Join(h.Dir, scope, file), strings.ReplaceAll(string(text), deploy.Binary, h.Binary)))
			rig.Must(t, os.Chmod(args[len(args)-1], 0o644))
		}
		run(h, "systemd-analyze", args...)
	}
}

func TestSystemUnitExposure(t *testing.T) {
	report := run(rig.NewHome(t), "systemd-analyze", "security", "--offline=true", "--threshold=20", filepath.Join(rig.Root(), "deploy/system/signedin@.service"))
	t.Log(regexp.MustCompile("Overall exposure.*").FindString(report))
}

func TestInheritedSocketIsTakenWhateverItsNameOrMode(t *testing.T) {
	testsite.Need(t, "systemd-socket-activate")
	h := rig.NewHome(t)
	h.Socket = filepath.Join(h.Dir, "odd name")
	h.Env = append(h.Env, "SIGNEDIN_SOCKET="+h.Socket)
	d := h.Launch(h.Command("systemd-socket-activate", "--listen", h.Socket, "--fdname", "other", "--setenv", "XDG_RUNTIME_DIR", h.Binary, "serve"))
	rig.Eventually(t, "the socket is open", func() bool { return strings.Contains(d.Log.String(), "Listening on") })
	rig.Must(t, os.Chmod(h.Socket, 0o666))
	rig.Contains(t, h.OK("add", "notes", "http://127.0.0.1:1"), "signedin login notes")
	d.Stop()
	_, err := os.Stat(h.Socket) // it is not the daemon's to remove
	rig.Must(t, err)
}

func TestSocketThatWouldGoUnservedIsRefused(t *testing.T) {
	testsite.Need(t, "systemd-socket-activate")
	h := rig.NewHome(t)
	h.Socket = filepath.Join(h.Dir, "first")
	h.Env = append(h.Env, "SIGNEDIN_SOCKET="+h.Socket)
	d := h.Launch(h.Command("systemd-socket-activate", "--listen", h.Socket, "--listen", h.Dir+"/second", "--setenv", "XDG_RUNTIME_DIR", h.Binary, "serve"))
	rig.Eventually(t, "the sockets are open", func() bool { return strings.Contains(d.Log.String(), "/second") })
	h.Run("status").Fails(1)
	rig.Eventually(t, "it says why", func() bool { return strings.Contains(d.Log.String(), "a socket that the daemon cannot serve") })
	d.Kill()
}

func TestInstallRefusesWhatCannotWork(t *testing.T) {
	h := rig.NewHome(t)
	for _, address := range []string{"0.0.0.0:8765", "127.0.0.1:0", "8765", "example.com:80", "127.0.0.1:80\nExecStartPre=/bin/true"} {
		h.Run("service", "install", "--listen", address).Fails(2, "only a loopback address")
	}
	// This home's runtime folder has no manager.
	h.Run("service", "install").Fails(1, "cannot reach this account's systemd", "hint:")
	h.Run("status").Fails(4, "start it with")
	_, err := os.Stat(filepath.Join(h.Dir, ".config"))
	rig.Equal(t, "nothing was written", os.IsNotExist(err), true)
}

func TestAlertRules(t *testing.T) {
	h, dir := rig.NewHome(t), filepath.Join(rig.Root(), "deploy", "prometheus")
	run(h, "promtool", "check", "rules", dir+"/alerts.yml")
	run(h, "promtool", "test", "rules", dir+"/alerts_test.yml")

	h.OK("add", "notes", "http://127.0.0.1:1")
	metrics := h.Serve().Get("/metrics").Body
	lint := h.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	h.Finish(lint).OK()
	rules, err := os.ReadFile(dir + "/alerts.yml")
	rig.Must(t, err)
	for _, series := range regexp.MustCompile(`(signedin_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(string(rules), -1) {
		if !regexp.MustCompile(`(?m)^` + series[1] + `\{.*` + series[2]).MatchString(metrics) {
			t.Errorf("the rules use %s, which the daemon does not export", series[0])
		}
	}
}

package apps

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// server is one launcher's processes and data, behind a tap.
type server struct {
	name string
	dir  string
	env  []string
	tap  *tap

	group int           // the process group, while it runs
	ended chan struct{} // closed when the last of its processes has ended
}

// newServer prepares a launcher's data and opens its tap. It starts nothing.
func newServer(name string, traffic *traffic, switches []string) (*server, error) {
	s := &server{name: name}
	if _, err := s.run("installed"); err != nil {
		return nil, fmt.Errorf("%s is %w; run scripts/apps --install %[1]s", name, ErrNotInstalled)
	}
	var err error
	s.tap, err = openTap(traffic)
	if err != nil {
		return nil, err
	}
	s.env = append(s.env, switches...)
	s.env = append(s.env, "ORIGIN="+s.tap.origin, "ADDRESS="+s.tap.backend.Hostname(), "PORT="+s.tap.backend.Port())
	s.dir, err = os.MkdirTemp("", "app-") // short, since it holds sockets
	if err == nil {
		_, err = s.run("prepare")
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) command(step string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(launchers(), "launch"), s.name, step)
	cmd.Dir = s.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}, s.env...)
	return cmd
}

// run runs a step of the launcher to its end, and returns its output.
func (s *server) run(step string) (string, error) {
	var stderr bytes.Buffer
	cmd := s.command(step)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w\n%s%s", s.name, step, err, out, &stderr)
	}
	return string(out), nil
}

// start returns once the app answers.
func (s *server) start() error {
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd := s.command("serve")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Hiding the file makes exec use a pipe, which stays open until every process of the app has ended.
	cmd.Stdout = struct{ io.Writer }{log}
	cmd.Stderr = cmd.Stdout
	_, err = cmd.StdinPipe() // the launcher ends the app when this closes
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		log.Close()
		return err
	}
	ended := make(chan struct{})
	s.group, s.ended = cmd.Process.Pid, ended
	go func() {
		_ = cmd.Wait() // it is ended by a signal
		log.Close()
		close(ended)
	}()
	return s.await()
}

func (s *server) await() error {
	deadline := time.After(3 * time.Minute)
	for !s.answers() {
		select {
		case <-s.ended:
			return fmt.Errorf("%s ended as it started:\n%s", s.name, s.log())
		case <-deadline:
			return fmt.Errorf("%s does not answer:\n%s", s.name, s.log())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (s *server) answers() bool {
	resp, err := direct.Get(s.tap.backend.String())
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode != http.StatusServiceUnavailable
}

func (s *server) stop() {
	if s.group == 0 {
		return
	}
	_ = syscall.Kill(-s.group, syscall.SIGTERM) // it may have ended already
	select {
	case <-s.ended:
	case <-time.After(2 * time.Second):
		_ = syscall.Kill(-s.group, syscall.SIGKILL)
		<-s.ended
	}
	s.group = 0
}

func (s *server) close() {
	s.tap.server.Close()
	s.stop()
	os.RemoveAll(s.dir)
}

func (s *server) logPath() string { return filepath.Join(s.dir, "launcher.log") }

func (s *server) log() string {
	log, _ := os.ReadFile(s.logPath())
	return string(log)
}

package deploy_test

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
	"github.com/signedin/signedin/internal/version"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, false)) }

var (
	debName = "signedin_" + version.Number + "_" + runtime.GOARCH + ".deb"

	buildPackages = sync.OnceValues(func() ([]byte, error) {
		cmd := exec.Command(filepath.Join(rig.Root(), "scripts", "package"))
		cmd.Env = append(os.Environ(), "VERSION=", "DIST="+dist())
		return cmd.CombinedOutput()
	})
)

func dist() string { return filepath.Join(filepath.Dir(rig.Binary), "dist") }

// built returns the path of a file that scripts/package makes.
func built(t *testing.T, name string) string {
	t.Helper()
	testsite.Need(t, "dpkg-deb")
	if out, err := buildPackages(); err != nil {
		t.Fatalf("scripts/package: %v\n%s", err, out)
	}
	return filepath.Join(dist(), name)
}

func run(h *rig.Home, program string, args ...string) string {
	h.T.Helper()
	testsite.Need(h.T, program)
	return h.Finish(h.Command(program, args...)).OK()
}

// unpacked returns a home that has the .deb's files under usr/, and runs its program.
func unpacked(t *testing.T) *rig.Home {
	t.Helper()
	h := rig.NewHome(t)
	run(h, "dpkg-deb", "--extract", built(t, debName), h.Dir)
	h.Binary = filepath.Join(h.Dir, "usr", "bin", "signedin")
	h.Env = append(h.Env, "PATH="+filepath.Dir(h.Binary)+":"+os.Getenv("PATH"))
	return h
}

func TestPackagesForBothArchitectures(t *testing.T) {
	h := rig.NewHome(t)
	for _, arch := range []struct {
		name, rpm string
		machine   elf.Machine
	}{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}} {
		binary := built(t, "signedin_"+version.Number+"_linux_"+arch.name)
		f, err := elf.Open(binary)
		rig.Must(t, err)
		rig.Equal(t, "machine", f.Machine, arch.machine)
		rig.Equal(t, "the dynamic linker's section", f.Section(".interp"), nil)
		rig.Must(t, f.Close())
		info, err := buildinfo.ReadFile(binary)
		rig.Must(t, err)
		rig.Equal(t, "it links the man page generator", strings.Contains(info.String(), "md2man"), false)

		sum := strings.Fields(run(h, "sha256sum", binary))[0]
		deb, rpm := built(t, "signedin_"+version.Number+"_"+arch.name+".deb"), built(t, "signedin-"+version.Number+"-1."+arch.rpm+".rpm")
		rig.Contains(t, run(h, "sh", "-c", `dpkg-deb --fsys-tarfile "$0" | tar -xO ./usr/bin/signedin | sha256sum`, deb), sum)
		rpmFiles := run(h, "rpm", "--dbpath", h.Dir, "--query", "--dump", "--package", rpm)
		rig.Contains(t, rpmFiles, sum+" 0100755 root root", "site-functions/_signedin", "licenses/signedin/LICENSE")
		for _, files := range []string{run(h, "dpkg-deb", "--contents", deb), rpmFiles} {
			rig.Contains(t, files, "systemd/user/signedin.service", "systemd/user/signedin.socket", "systemd/system/signedin@.service", "systemd/system/signedin@.socket",
				"usr/bin/signedin-mcp", "man1/signedin-mcp.1.gz",
				"man1/signedin.1.gz", "bash-completion/completions/signedin", "vendor_completions.d/signedin.fish", "signedin/alerts.yml", "doc/signedin/docs/")
		}
	}
}

func TestManPagesRender(t *testing.T) {
	h := unpacked(t)
	h.Env = append(h.Env, "MANPATH="+h.Dir+"/usr/share/man", "MANWIDTH=100", "LC_ALL=C.UTF-8")
	pages, err := filepath.Glob(h.Dir + "/usr/share/man/man1/*")
	rig.Must(t, err)
	for _, page := range pages {
		result := h.Finish(h.Command("man", "--warnings", "--local-file", page))
		rig.Contains(t, result.OK(), "SYNOPSIS", "signedin "+version.Number)
		rig.Equal(t, "warnings for "+page, result.Stderr, "")
	}
	rig.Contains(t, run(h, "man", "signedin"), "Exit status", "SIGNEDIN_SOCKET", "signedin-token(1)")
	rig.Contains(t, run(h, "man", "signedin-service-install"), "--listen")
}

func TestCompletionsOfferSiteNames(t *testing.T) {
	h := unpacked(t)
	h.OK("add", "notes", "http://127.0.0.1:1")
	h.OK("add", "wiki", "http://127.0.0.1:1")
	for shell, script := range map[string]string{
		"bash": `. /usr/share/bash-completion/bash_completion; . usr/share/bash-completion/completions/signedin
			COMP_LINE='signedin token no' COMP_POINT=17 COMP_WORDS=(signedin token no) COMP_CWORD=2
			__start_signedin; echo "signedin token ${COMPREPLY[*]}"`,
		"fish": `set fish_complete_path usr/share/fish/vendor_completions.d; echo signedin token (complete --do-complete 'signedin token no')`,
		// zsh completes only at a terminal.
		"zsh": `zmodload zsh/zpty; zpty shell zsh -fi
			zpty -w shell 'fpath+=$PWD/usr/share/zsh/vendor-completions; autoload compinit; compinit -uD; echo $((6*7))ready'
			zpty -r shell out '*42ready*'; zpty -w shell $'signedin token no\t\C-aecho $((6*7)) \C-e end$((6*7))'
			zpty -r shell out '*end42*'; print -r -- ${out##*42 }`,
	} {
		h.Env = append(h.Env, "EDITOR=", "TERM=xterm")
		got := run(h, "timeout", "60", shell, "-c", script)
		if !strings.Contains(got, "signedin token notes") || strings.Contains(got, "wiki") {
			t.Errorf("%s completes to %q", shell, got)
		}
	}
}

func TestUnpackedDebDoesTheMainJob(t *testing.T) { mainJob(t, unpacked(t)) }

func TestGoInstallFromAFreshClone(t *testing.T) {
	if _, err := os.Stat(filepath.Join(rig.Root(), ".git")); err != nil {
		t.Skip("needs a git checkout")
	}
	testsite.Need(t, "git")
	h, clone := rig.NewHome(t), t.TempDir()
	h.Binary = filepath.Join(h.Dir, "bin", "signedin")
	cmd := exec.Command("sh", "-ec", `git clone -q "$0" .; go install ./cmd/signedin`, rig.Root())
	cmd.Dir, cmd.Env = clone, append(os.Environ(), "GOBIN="+filepath.Dir(h.Binary))
	h.Finish(cmd).OK()
	rig.Must(t, os.RemoveAll(clone))
	mainJob(t, h)
}

// mainJob signs in and lends the session, from a folder that has none of the source.
func mainJob(t *testing.T, h *rig.Home) {
	site := testsite.Start(t, testsite.Options{})
	h.Serve()
	h.OK("add", "notes", site.URL, "--user", site.User, "--password-file", h.Write("notes.pw", site.Password))
	cookie := fmt.Sprintf("better-auth.session_token=%s", h.OK("token", "notes"))
	rig.Contains(t, run(h, "curl", "-sf", "--cookie", cookie, site.URL+"/api/me"), site.User)
	rig.Contains(t, h.OK("fetch", "notes", "/api/me"), site.User)
}

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

// Each recipe must get /api/me. All but the one that exports a file start from a revoked session.
func TestRecipesInTheManual(t *testing.T) {
	t.Parallel()
	site, d := signedIn(t, testsite.Options{}, "sign_ins_per_hour = 20")
	page := strings.NewReplacer("https://notes.example.com", site.URL, "http://127.0.0.1:8765", d.TCP).Replace(readFile(filepath.Join(rig.Root(), "docs", "using.md")))
	languages := map[string]bool{}
	for _, block := range regexp.MustCompile("(?s)```(sh|python|js|go)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		language, code := block[1], block[2]
		if languages[language] = true; !strings.Contains(code, "signedin export") {
			site.Revoke(t)
		}
		file := d.Write(filepath.Join(d.Dir, "me."+strings.Replace(language, "js", "mjs", 1)), code)
		cmd := d.Command("sh", "-e", file)
		switch language {
		case "python":
			cmd = d.Command("signedin", "exec", "notes", "--", "python3", file)
		case "js":
			cmd = d.Command("signedin", "exec", "notes", "--", "node", file)
		case "go":
			cmd = d.Command("go", "run", file)
			cmd.Dir, cmd.Env = rig.Root(), append(os.Environ(), "SIGNEDIN_SOCKET="+d.Socket)
		}
		rig.Contains(t, d.Finish(cmd).OK(), site.User)
	}
	rig.Equal(t, "languages", len(languages), 4)
}

func TestLinksInTheManual(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(rig.Root(), "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(rig.Root(), "README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)#?([^:)]*)\)`).FindAllStringSubmatch(readFile(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := "# " + strings.ReplaceAll(link[2], "-", " ") + "\n"
			text := strings.NewReplacer("-", " ", "`", "").Replace(strings.ToLower(readFile(target)))
			if _, err := os.Stat(target); err != nil || link[2] != "" && !strings.Contains(text, heading) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0])
			}
		}
	}
}

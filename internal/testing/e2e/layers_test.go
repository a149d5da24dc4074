package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
)

func TestPackagesKeepToTheirLayers(t *testing.T) {
	t.Parallel()
	const module = "github.com/signedin/signedin/"
	for pkg, forbidden := range map[string][]string{
		"session":                    {"os/exec", module},
		"auth":                       {module + "store", module + "refresher", "go.etcd.io/bbolt"},
		"store":                      {module + "auth", module + "refresher", "github.com/chromedp"},
		"internal/site":              {"os/exec", module + "auth", module + "store", module + "refresher"},
		"refresher":                  {module + "auth", module + "store", module + "internal/lend"},
		"refresher/internal/machine": {"os/exec", module + "internal/turn"},
		"client":                     {module + "auth", module + "store", module + "refresher", "github.com/chromedp", "go.etcd.io/bbolt", "github.com/spf13"},
		"cmd/signedin":               {"testing", module + "internal/testing/testsite", "github.com/spf13/cobra/doc", "github.com/chromedp/chromedp/remote", "github.com/modelcontextprotocol"},
		"cmd/signedin-mcp":           {module + "auth", module + "store", module + "refresher", "github.com/chromedp", "go.etcd.io/bbolt"},
	} {
		deps, err := exec.Command("go", "list", "-f", `{{range .Deps}}{{"\n"}}{{.}}{{end}}`, module+pkg).Output()
		rig.Must(t, err)
		for _, prefix := range forbidden {
			if strings.Contains(string(deps), "\n"+prefix) {
				t.Errorf("%s depends on %s", pkg, prefix)
			}
		}
	}
}

func TestArchitectureNamesEveryPackage(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-tags", "soak", "-f", "{{.Dir}}", "./...")
	list.Dir = rig.Root()
	folders, err := list.Output()
	rig.Must(t, err)
	tree := readFile(filepath.Join(rig.Root(), "docs", "architecture.md"))
	for folder := range strings.Lines(string(folders)) {
		folder = strings.TrimSpace(folder)
		if !strings.Contains(tree, filepath.Base(folder)+"/") && !strings.Contains(folder, "/testing/apps/") {
			t.Errorf("docs/architecture.md does not name %s", folder)
		}
	}
}

func TestMachineDoesNoIO(t *testing.T) {
	t.Parallel()
	const module = "github.com/signedin/signedin/"
	imports, err := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, module+"refresher/internal/machine").Output()
	rig.Must(t, err)
	rig.Equal(t, "imports", strings.ReplaceAll(string(imports), module, ""), "cmp fmt internal/site session path/filepath slices time\n")
}

// A template, such as one given to cobra, stops the linker from dropping unused
// methods, and makes the program a fifth larger.
func TestProgramRunsNoTemplate(t *testing.T) {
	t.Parallel()
	rig.Equal(t, "text/template is linked", strings.Contains(readFile(rig.Binary), "text/template.(*Template).execute"), false)
}

package daemon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/signedin/signedin/auth"
	"github.com/signedin/signedin/internal/api"
	"github.com/signedin/signedin/internal/config"
	"github.com/signedin/signedin/internal/lend/sink"
	"github.com/signedin/signedin/internal/site"
)

func storePath(stateDir string) string { return filepath.Join(stateDir, "sessions.db") }

func screenshotsDir(stateDir string) string { return filepath.Join(stateDir, "screenshots") }

// files are those that the daemon writes for sites, outside the store.
type files struct {
	places api.Health
	sinks  *sink.Writer
}

func openFiles(store sink.Store, places api.Health) (*files, error) {
	sinks, err := sink.Open(store)
	return &files{places: places, sinks: sinks}, err
}

// configure tells the sinks of the sites, and of the files that they must never touch.
func (f *files) configure(sites []*site.Site, broken map[string]error) error {
	own := map[string]string{
		filepath.Join(filepath.Dir(f.places.SitesDir), "key"): "the place of the store's key",
		storePath(f.places.StateDir):                          "the store",
	}
	own[f.places.KeyFile] = "the store's key"
	siteFiles, err := config.Files(f.places.SitesDir)
	for name, path := range siteFiles {
		own[path] = "the site file of " + name
	}
	return errors.Join(err, f.sinks.Configure(sites, broken, own))
}

// forget deletes all that is kept of a site but its grants and its account. The
// keeper ends first, so that it writes no file again.
func (d *daemon) forget(name string) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	recordErr := d.sites.Forget(name)
	sinksErr := d.files.sinks.Forget(name)
	if err := errors.Join(sinksErr, RemoveScreenshot(d.files.places.StateDir, name)); err != nil {
		return err
	}
	return recordErr
}

// RemoveScreenshot deletes the picture of a site's last failure, if there is one.
func RemoveScreenshot(stateDir, name string) error {
	if config.CheckName(name) != nil {
		return nil // no site can have that name
	}
	browser := auth.Browser{Screenshots: screenshotsDir(stateDir)}
	if err := os.Remove(browser.ScreenshotPath(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

package e2e

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/signedin/signedin/internal/testing/rig"
	"github.com/signedin/signedin/internal/testing/testsite"
)

const plainCookie = "sid=0123456789abcdef"

// plainSite starts a site whose /me takes plainCookie, and a daemon that holds that session as "notes".
func plainSite(t *testing.T, siteFile ...string) (*http.ServeMux, string, *rig.Daemon) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Cookie"), plainCookie) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, "ada")
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	home := rig.NewHome(t)
	home.Write("notes.toml", fmt.Sprintf("url = %q\ncheck_url = '/me'\n%s\n", server.URL, strings.Join(siteFile, "\n")))
	d := home.Serve()
	d.Pipe(plainCookie, "import", "notes").OK()
	return mux, server.URL, d
}

// echoRequest answers with what two programs must agree on.
func echoRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	contentType := r.Header.Get("Content-Type")
	text := fmt.Sprintf("%s %s\n%s\n%s\nsized: %t\n%s", r.Method, strings.ToLower(r.RequestURI), contentType,
		r.Header.Get("Accept"), r.ContentLength >= 0, body)
	if _, params, _ := mime.ParseMediaType(contentType); params["boundary"] != "" {
		text = strings.ReplaceAll(text, params["boundary"], "BOUNDARY")
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, text)
}

func TestFetchDoesAsCurlDoes(t *testing.T) {
	t.Parallel()
	testsite.Need(t, "curl")
	mux, address, d := plainSite(t)
	mux.HandleFunc("/echo", echoRequest)
	mux.Handle("/302", http.RedirectHandler("/echo", http.StatusFound))
	mux.Handle("/307", http.RedirectHandler("/echo", http.StatusTemporaryRedirect))
	for _, name := range []string{"a.txt", "b.PNG", "c", "d;,e"} {
		d.Write(filepath.Join(d.Dir, name), "x=1 é&\r\n\xff+\n")
	}
	d.Write(filepath.Join(d.Dir, "empty"), "")

	for _, args := range [][]string{
		{"/echo", "-F", "a=1", "-F", "b= two words ", "--form-string", "c=@a.txt;type=x", "-F", "d="},
		{"/echo", "-F", "f=@a.txt", "-F", "f=@b.PNG", "-F", "f=@c", "-F", "f=@empty", "-F", `f=@"d;,e"`},
		{"/echo", "-F", "f=@./c;type=text/csv;filename=n.csv", "-F", `f=@c;filename="a;\"b.pdf"`, "-F", "f=@b.PNG;filename=x"},
		{"/echo", "-F", "t=<a.txt", "-F", "u=<c;type=text/plain; charset=utf-8", "-F", `j={"a":1};type=application/json`},
		{"/echo", "-F", `q"é="x;y"`, "-F", "n=text;filename=n.txt"},
		{"/echo", "-F", "f=@-;filename=in.txt"},
		{"/echo", "-F", "t=<-", "-X", "PUT", "-H", "Content-Type: multipart/form-data"},
		{"/echo", "--data-urlencode", "a b&é~*", "--data-urlencode", "=x=y", "--data-urlencode", "n=a@b c=d"},
		{"/echo", "--data-urlencode", "@a.txt", "-d", "m=1", "--data-urlencode", "n@a.txt", "--data-urlencode", "s@-"},
		{"/echo", "-d", "@a.txt", "--data-binary", "@a.txt", "--data-raw", "@a.txt"},
		{"/echo", "-d", ""},
		{"/echo", "--json", `{"a":`, "--json", "1}"},
		{"/echo", "-G", "-d", "a=1", "--data-urlencode", "q=x y&z"},
		{"/echo?p=1", "-G", "-d", "a=1", "-X", "DELETE"},
		{"/echo", "-G"},
		{"/302", "-fsSL", "-d", "a=1", "-w", `\n%{http_code} %{num_redirects} %{content_type} %{size_download}\t100%% %x\n`},
		{"/307", "-L", "-F", "f=@a.txt"},
		{"/302", "-o", "/dev/null", "-w", "%{response_code} %header{location}"},
		{"/nosuch", "-s", "-o", "/dev/null", "-w", "%{http_code}"},
		{"/nosuch", "-sf", "-w", "%{http_code}", "-m", "60"},
	} {
		const stdin = "from a pipe\n"
		curl := d.Command("curl", append([]string{"-q", "-s", "--noproxy", "*", address + args[0]}, args[1:]...)...)
		curl.Stdin = strings.NewReader(stdin)
		want, got := d.Finish(curl), d.Pipe(stdin, append([]string{"fetch", "notes"}, args...)...)
		if got.Stdout != want.Stdout || (got.Status == 0) != (want.Status == 0) || got.Stderr != "" {
			t.Errorf("%q: exit status %d, %s\n%q\ncurl: %d\n%q", args, got.Status, got.Stderr, got.Stdout, want.Status, want.Stdout)
		}
	}
}

func TestFetchSendsNothingAfterAMistake(t *testing.T) {
	t.Parallel()
	mux, _, d := plainSite(t)
	var arrived atomic.Int32
	mux.HandleFunc("/write", func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
	for said, args := range map[string][]string{
		`no variable "nosuch"`:     {"-d", "a", "-w", "%{nosuch}"},
		`with no "}"`:              {"-w", "%{http_code"},
		"NAME=VALUE":               {"-F", "a"},
		"only type= and filename=": {"-F", "a=one; two"},
		"a -F of its own":          {"-F", "a=@one,two"},
		"no such file":             {"-s", "-F", "a=@nosuch"},
		"is a directory":           {"--data-binary", "@."},
		"not both":                 {"-F", "a=1", "-d", "b"},
		"takes seconds":            {"-m", "soon"},
		"/nosuch/out":              {"-d", "a", "-o", "/nosuch/out"},
	} {
		d.Run(append([]string{"fetch", "notes", "/write"}, args...)...).Fails(2, said)
	}
	rig.Equal(t, "requests", arrived.Load(), 0)
}

func TestFetchGivesUp(t *testing.T) {
	t.Parallel()
	mux, _, d := plainSite(t)
	ended := make(chan struct{})
	defer close(ended)
	mux.HandleFunc("/silent", func(http.ResponseWriter, *http.Request) { <-ended })
	mux.HandleFunc("/stalls", func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-ended
	})
	d.Run("fetch", "notes", "/stalls", "-m", "1").Fails(1, "timed out after 1s")
	d.Run("fetch", "notes", "/silent", "-sS", "-d", "a", "--max-time", "0.2").Fails(1, "may still carry the request out")

	// Standard input stays open, with nothing in it.
	cmd := d.Command("signedin", "fetch", "notes", "/silent", "-s", "-m", "0.2", "-w", "%{http_code}", "--data-binary", "@-")
	_, err := cmd.StdinPipe()
	rig.Must(t, err)
	got := d.Finish(cmd)
	got.Fails(1)
	rig.Equal(t, "output", got.Stdout+got.Stderr, "000")
}

func TestFetchAcrossOrigins(t *testing.T) {
	t.Parallel()
	redirect := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) }
	apiMux := http.NewServeMux()
	apiMux.HandleFunc("/go", redirect)
	apiMux.HandleFunc("/here", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "api"+r.Header.Get("Authorization"))
	})
	api := httptest.NewServer(apiMux)
	defer api.Close()
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("left the site") }))
	defer outside.Close()
	mux, address, d := plainSite(t, fmt.Sprintf("origins = [%q]", api.URL))
	mux.HandleFunc("/go", redirect)
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))

	rig.Equal(t, "a whole URL", d.OK("fetch", "notes", api.URL+"/here"), "api")
	rig.Equal(t, "there", d.OK("fetch", "notes", "/go?to="+api.URL+"/here", "-fL", "-H", "Authorization: mine"), "api")
	rig.Equal(t, "and back", d.OK("fetch", "notes", api.URL+"/go?to="+address+"/me", "-fL"), "ada")
	for target, location := range map[string]string{
		"/go?to=" + api.URL + "/here":         api.URL + "/here",
		api.URL + "/go?to=" + address + "/me": address + "/me",
		"/go?to=" + outside.URL + "/x":        outside.URL + "/x",
	} {
		rig.Contains(t, d.OK("fetch", "notes", target, "-i"), "Location: "+location+"\r\n")
	}
	d.Run("fetch", "notes", "/go?to="+outside.URL, "-L").Fails(0, "off the site")
	d.Run("fetch", "notes", "/go?to="+outside.URL, "-fL").Fails(1, "redirected to "+outside.URL)
	d.Run("fetch", "notes", "/loop", "-L").Fails(1, "more than 20 times")
	d.Run("fetch", "notes", outside.URL).Fails(2, "the only origins", api.URL)
}

func TestFetchNeverPassesOnALoginPage(t *testing.T) {
	t.Parallel()
	mux, _, d := plainSite(t, "login_url = '/login'")
	mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Sign in") })
	mux.Handle("/private", http.RedirectHandler("/login", http.StatusSeeOther))
	for _, args := range [][]string{{"-L"}, {"-L", "-d", "a=1"}} {
		got := d.Run(append([]string{"fetch", "notes", "/private"}, args...)...)
		got.Fails(1, "login page")
		rig.Equal(t, "output", got.Stdout, "")
	}
}

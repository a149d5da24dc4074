package trace

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/auth/internal/probe"
	"github.com/signedin/signedin/auth/internal/sight"
	"github.com/signedin/signedin/auth/internal/signout"
	"github.com/signedin/signedin/auth/internal/visit"
	"github.com/signedin/signedin/internal/lend/transport"
	"github.com/signedin/signedin/internal/page"
	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	mostRequests = 6
	mostScripts  = 3
)

// memberPage is a page as the site sends it to a member, at an address that can be asked for again.
type memberPage struct {
	url  *url.URL
	body []byte
	doc  *page.Document
}

// reader gets what a sighting lacks, within a budget of requests.
type reader struct {
	*tracer
	visit *visit.Visit
	left  int
	pages []memberPage

	scriptURLs  []string
	scriptTexts []string // nil until they have been asked for
}

func newReader(v *visit.Visit, t *tracer, seen sight.Sighting) *reader {
	rd := &reader{tracer: t, visit: v, left: mostRequests, scriptURLs: slices.Clone(seen.Scripts)}
	for _, x := range slices.Backward(t.exchanges) {
		if !x.Document || !succeeded(x) {
			continue
		}
		if x.Method == http.MethodGet && !x.BeforeSecret && len(x.Body) > 0 && isRepeatable(x.URL) {
			rd.add(x.URL, x.Body)
		}
		break
	}
	return rd
}

func (rd *reader) add(u *url.URL, body []byte) {
	p := memberPage{url: u, body: body, doc: page.Parse(body)}
	rd.pages = append(rd.pages, p)
	for _, src := range p.doc.Scripts {
		if script := p.doc.Resolve(u, src); script != nil {
			rd.scriptURLs = append(rd.scriptURLs, script.String())
		}
	}
}

// get makes one GET, if the budget and the site allow it. The zero answer stands for none.
func (rd *reader) get(ctx context.Context, u *url.URL, header http.Header) visit.Answer {
	if rd.left == 0 || !rd.site.Covers(u) || signout.IsNamed(u) {
		return visit.Answer{}
	}
	rd.left--
	a, failure := rd.visit.Send(ctx, visit.Request{URL: u, Header: header})
	if failure != nil {
		rd.left = 0
		return visit.Answer{}
	}
	rd.visit.TakeUnlessEnding(a) // a single-use cookie is replaced by a 404 too
	return a
}

// open adds the page at u, or the one that it redirects to.
func (rd *reader) open(ctx context.Context, u *url.URL) {
	const mostHops = 3
	for range mostHops {
		if u == nil || !isRepeatable(u) || rd.has(u) || probe.IsSignInPage(rd.site, u) {
			break
		}
		a := rd.get(ctx, u, http.Header{"Accept": {transport.PreferHTML}})
		if a.Status/100 == 2 && isHTML(a.Header) {
			rd.add(u, a.Body)
			return
		}
		u = a.Redirect()
	}
}

// openFirst sees to it that there is a page to read, if the site has one: url's, or else the probe's.
func (rd *reader) openFirst(ctx context.Context) {
	if len(rd.pages) == 0 {
		rd.open(ctx, rd.site.URL)
	}
	checked := rd.visit.Recipe.Probe
	if u, err := url.Parse(checked.URL); err == nil && len(rd.pages) == 0 && checked.Member.Format == site.FormatHTML {
		rd.open(ctx, u)
	}
}

func (rd *reader) has(u *url.URL) bool {
	return slices.ContainsFunc(rd.pages, func(p memberPage) bool { return address(p.url) == address(u) })
}

// membersFolder returns the front page of a part of the site that has a cookie of its own, if a page links to it.
func (rd *reader) membersFolder() *url.URL {
	for _, p := range rd.pages {
		for _, control := range p.doc.Controls {
			u := p.doc.Resolve(p.url, control.Attribute("href"))
			if u == nil || u.RawQuery != "" || !rd.site.Covers(u) || rd.has(u) {
				continue
			}
			folder := path.Clean(u.Path)
			if strings.HasPrefix(path.Base(folder), "index.") {
				folder = path.Dir(folder)
			}
			scopedThere := func(c session.Cookie) bool { return folder != "/" && path.Clean(c.Path) == folder }
			if slices.ContainsFunc(rd.jar.Cookies(), scopedThere) {
				return u
			}
		}
	}
	return nil
}

// scripts returns the text of the scripts that are likeliest to be the app's own code.
func (rd *reader) scripts(ctx context.Context) []string {
	if rd.scriptTexts != nil {
		return rd.scriptTexts
	}
	var urls []*url.URL
	for _, text := range rd.scriptURLs {
		u, err := url.Parse(text)
		if err != nil || !rd.site.Covers(u) || scriptRank(u) < 0 {
			continue
		}
		if !slices.ContainsFunc(urls, func(other *url.URL) bool { return other.Path == u.Path }) {
			urls = append(urls, u)
		}
	}
	slices.SortStableFunc(urls, func(a, b *url.URL) int { return cmp.Compare(scriptRank(b), scriptRank(a)) })
	rd.scriptTexts = []string{}
	for _, u := range urls[:min(len(urls), mostScripts)] {
		if a := rd.get(ctx, u, http.Header{"Accept": {"*/*"}}); a.Status == http.StatusOK {
			rd.scriptTexts = append(rd.scriptTexts, string(a.Body))
		}
	}
	return rd.scriptTexts
}

// scriptRank is negative for a library.
func scriptRank(u *url.URL) int {
	name, _, _ := strings.Cut(path.Base(u.Path), ".")
	switch {
	case page.Mentions(u.Path, "vendor jquery polyfill runtime nodemodules locale"):
		return -1
	case page.Mentions(name, "auth api csrf session request"):
		return 2
	case page.Mentions(name, "main app index bundle entry client common"):
		return 1
	}
	return 0
}

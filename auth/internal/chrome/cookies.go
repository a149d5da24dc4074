package chrome

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/signedin/signedin/session"
)

// setCookies loads jar into the browser, less any cookie that Chrome refuses.
func (c *Chrome) setCookies(ctx context.Context, jar session.Jar) error {
	// One at a time, because one bad cookie fails a whole batch.
	for _, cookie := range jar.Cookies() {
		params := storage.SetCookiesParams{Cookies: []*network.CookieParam{toChrome(cookie)}}
		_, _ = cdp.Call(ctx, c.browser, storage.SetCookies, params)
	}
	return cmp.Or(ctx.Err(), c.life.Err())
}

// unknownPort must be said outright, or Chrome notes port 80 or 443.
const unknownPort = -1

func toChrome(c session.Cookie) *network.CookieParam {
	p := &network.CookieParam{
		Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, HTTPOnly: c.HTTPOnly,
		Secure:   c.Secure || strings.HasPrefix(c.Name, "__Secure-") || strings.HasPrefix(c.Name, "__Host-"),
		SameSite: network.CookieSameSite(c.SameSite),
	}
	if !c.HostOnly {
		p.Domain = "." + c.Domain
	}
	p.SourcePort = unknownPort
	if c.Port != 0 {
		p.SourcePort = int64(c.Port)
	}
	if !c.Expires.IsZero() {
		p.Expires = cdp.TimeSinceEpoch(c.Expires.Unix())
	}
	if c.Partition != "" {
		p.PartitionKey = &network.CookiePartitionKey{TopLevelSite: c.Partition, HasCrossSiteAncestor: isThirdParty(c)}
	}
	return p
}

// isThirdParty reports whether c is of another site than the one that it is partitioned under.
func isThirdParty(c session.Cookie) bool {
	_, top, _ := strings.Cut(c.Partition, "://")
	top = strings.Trim(top, "[]")
	return c.Domain != top && !strings.HasSuffix(c.Domain, "."+top)
}

// Cookies returns all the browser's cookies, in a fixed order. It works while
// the page hangs.
func (c *Chrome) Cookies(ctx context.Context) (session.Jar, error) {
	got, err := cdp.Call(ctx, c.browser, storage.GetCookies, storage.GetCookiesParams{})
	var cookies []session.Cookie
	for _, from := range got.Cookies {
		if cookie := fromChrome(from); cookie.Validate() == nil && !from.PartitionKeyOpaque {
			cookies = append(cookies, cookie)
		}
	}
	slices.SortStableFunc(cookies, func(a, b session.Cookie) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path))
	})
	return session.NewJar(cookies...), err
}

func fromChrome(from *network.Cookie) session.Cookie {
	domain, wide := strings.CutPrefix(from.Domain, ".")
	c := session.Cookie{
		Name: from.Name, Value: from.Value, Domain: strings.Trim(domain, "[]"), HostOnly: !wide, Path: from.Path,
		Secure: from.Secure, HTTPOnly: from.HTTPOnly, SameSite: session.ParseSameSite(string(from.SameSite)),
	}
	if from.SourcePort > 0 {
		c.Port = uint16(from.SourcePort)
	}
	if !from.Session {
		c.Expires = time.UnixMilli(int64(from.Expires * 1000)).UTC()
	}
	if from.PartitionKey != nil {
		c.Partition = from.PartitionKey.TopLevelSite
	}
	return c
}

package trace

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/page"
)

func isNonceName(name string) bool { return strings.HasSuffix(page.Letters(name), "nonce") }

// guardsWrites reports whether a header is named like one that a site asks of writes alone.
func guardsWrites(name string) bool { return page.IsCSRFName(name) || isNonceName(name) }

func isCredentialName(name string) bool { return guardsWrites(name) || page.IsTokenName(name) }

// isIgnored reports whether a header belongs to the browser, to one request, or to the site's monitoring.
func isIgnored(name string) bool {
	lower := strings.ToLower(name)
	for _, prefix := range []string{"accept", "content-", "if-", "sec-", "proxy-", "x-b3-", "hx-", "next-", ":"} {
		if strings.HasPrefix(lower, prefix) {
			return true
		}
	}
	const standard = "cookie host origin referer useragent cachecontrol pragma expires range priority dnt connection " +
		"upgrade upgradeinsecurerequests te prefer purpose lasteventid date dpop b rsc xhttpmethodoverride"
	const never = "trace baggage requestid correlation idempoten newrelic datadog sentry posthog telemetry captcha " +
		"passw otp signature"
	if page.IsOneOf(name, standard) || page.Mentions(name, never) {
		return true
	}
	return page.Mentions(name, "version revision build time locale language socket span") && !isCredentialName(name)
}

// isRenewalRoute reports whether u is named like a route that renews a session.
// A bare "refresh" must not be that of a feed or a library.
func isRenewalRoute(u *url.URL) bool {
	const verbs, subjects = "refresh renew", "auth token session jwt login"
	route := strings.Trim(u.Path, "/")
	if !page.Mentions(path.Base(route), verbs) {
		return false
	}
	if page.Mentions(route, subjects) {
		return true
	}
	parent := path.Base(path.Dir(route))
	atTop := parent == "." || isAPISegment(parent) || page.IsOneOf(parent, "user account identity")
	return atTop && page.IsOneOf(path.Base(route), verbs)
}

func isAPISegment(segment string) bool {
	name := page.Letters(strings.TrimSuffix(segment, path.Ext(segment)))
	if strings.HasSuffix(name, "api") || strings.HasSuffix(name, "json") {
		return true
	}
	return page.IsOneOf(name, "v apis apiv rest graphql rpc trpc ajax")
}

// isBlank reports whether a page sent a value only because it had none.
func isBlank(value string) bool {
	_, token := splitScheme(value)
	return slices.Contains([]string{"", "null", "undefined", "Bearer"}, token)
}

// splitScheme parts a header's value into a prefix such as "Bearer " or "Token token=", and the rest.
func splitScheme(value string) (prefix, token string) {
	scheme, token, found := strings.Cut(value, " ")
	if !found || page.LooksRandom(scheme) {
		return "", value
	}
	if key, rest, _ := strings.Cut(token, "="); len(rest) > len("==") && page.IsOneOf(key, "token key") {
		return scheme + " " + key + "=", rest
	}
	return scheme + " ", token
}

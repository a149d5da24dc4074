// Package signout finds how a site signs out without trying it, and later does so.
package signout

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/page"
)

// routeWords end the names of routes, and labelWords are whole labels. Both are as page.Letters leaves them.
const (
	routeWords = "logout signout logoff signoff abmelden deconnexion déconnexion uitloggen"
	labelWords = routeWords + " logmeout signmeout ausloggen sedéconnecter cerrarsesión salir sair terminarsessão " +
		"encerrarsessão esci disconnetti afmelden loggaut loggut logud kirjauduulos wyloguj wylogujsię odhlásit " +
		"odhlásitse kijelentkezés deconectare çıkışyap çıkış выйти выход вийти αποσύνδεση ログアウト サインアウト " +
		"退出 退出登录 登出 로그아웃 đăngxuất keluar"
	// tooMuchWords mark a control that ends other sessions as well, or does more than that.
	tooMuchWords = "everywhere logoutall signoutall alllogout allsessions alldevices other global delete remove"
)

// IsNamed reports whether u's path or query is named like a sign-out.
func IsNamed(u *url.URL) bool { return isNamedByPath(u) || len(namingQuery(u)) > 0 }

func isNamedByPath(u *url.URL) bool {
	name := path.Base(u.Path)
	return endsInWord(strings.TrimSuffix(name, path.Ext(name))) || endsInWord(name)
}

func endsInWord(name string) bool {
	name = page.Letters(name)
	endsIn := func(word string) bool { return strings.HasSuffix(name, word) }
	return slices.ContainsFunc(strings.Fields(routeWords), endsIn)
}

// namingQuery returns the part of u's query that names a sign-out.
func namingQuery(u *url.URL) url.Values {
	query := u.Query()
	for key, values := range query {
		leadsOn := page.Mentions(key, "next return redirect continue back search referer referrer url")
		switch {
		case page.IsOneOf(key, routeWords) && page.LooksRandom(values[0]):
			query.Set(key, "")
		case page.IsOneOf(key, routeWords):
		case leadsOn || !endsInWord(values[0]) || page.LooksRandom(values[0]):
			delete(query, key)
		}
	}
	return query
}

// isOnlySignOut reports whether u can be nothing but a sign-out, whoever wrote the
// link. Only then is it safe to send a write with tokens where a page shows a link.
func isOnlySignOut(u *url.URL) bool {
	if isNamedByPath(u) {
		return true
	}
	isFrontScript := u.Path == "/" || strings.HasPrefix(path.Base(u.Path), "index.")
	return isFrontScript && len(u.Query()) == 1 && len(namingQuery(u)) == 1
}

// namesAnother reports whether u picks a user or a session by number, as an administrator's controls do.
func namesAnother(u *url.URL) bool {
	segments := strings.Split(strings.Trim(u.Path, "/"), "/")
	for i := 1; i < len(segments); i++ {
		isID := page.LooksRandom(segments[i]) || page.Letters(segments[i]) == ""
		if isID && page.Mentions(segments[i-1], "user session device member client") {
			return true
		}
	}
	return false
}

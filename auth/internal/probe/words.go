package probe

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/signedin/signedin/internal/lazy"
	"github.com/signedin/signedin/internal/page"
)

// pattern ignores letter case.
func pattern(expr string) func() *regexp.Regexp { return lazy.Regexp("(?i)" + expr) }

// What pages say.
var (
	signOutLabel = pattern(`^\W*(log ?-?(out|off)|sign ?-?(out|off)|abmelden|ausloggen|(se )?déconne\pL+|` +
		`cerrar sesión|sair|esci|uitloggen|afmelden|wyloguj( się)?|logga ut|выйти|выход|` +
		`退出登录|登出|注销|ログアウト|로그아웃)($|\PL)`)
	signInLabel = pattern(`^\W*((log ?-?(in|on)|sign ?-?(in|on))( (with|to|or|/) .*)?|anmelden|einloggen|` +
		`se connecter|iniciar sesión|entrar|accedi|inloggen|zaloguj( się)?|` +
		`logga in|войти|登录|ログイン|로그인)\W*$`)
	outageWords = pattern(`(under|for|scheduled|undergoing|in|planned) maintenance|maintenance mode|` +
		`^\W*maintenance\b|(temporarily|currently|service) (unavailable|down|offline)|` +
		`(be|right) back\b|back (soon|shortly)|` +
		`(being|are) (upgrad|updat)|wartungs|en maintenance|mantenimiento`)
	endedWords = pattern(`session (has |is |was )?(expired|timed out|ended|invalid|revoked)|` +
		`(invalid|expired|no) session|token (has |is )?expired|not (logged|signed) in|` +
		`(been|are|now) (logged|signed) out|` +
		`(please|must|need to) (log|sign) ?in|(login|authentication) (is )?required|(un|not )authenticated`)
	refusalWords = pattern(`(invalid|expired|no) token|unauthori[sz]ed|(access|permission) denied|forbidden`)
	guestName    = pattern(`^(guest|anonymous|anon|anonymous ?user|visitor|nobody)([-_ #]?\d+|[-_][0-9a-f]{4,})?$`)
	signedInAs   = pattern(`\b(?:signed|logged) in as:?[ \n]+([^ \n,()]+)[.!]?(?:\n|,|$| [(|·-])`)
	greeting     = pattern(`\b(?:welcome(?: back)?|hello|hi|howdy)` +
		`(?:,[ \n]+|\n| ([^ \n]+@[^ \n]+))([^ \n,()]*)(?:\n|$)`)
	scriptedName = pattern(`["'](?:\w{0,2}|current_?)user_?name["'] ?: ?["']([^"'\s]{1,64})["']`)
)

// What addresses, fields and keys are called. These are matched against squeezed text.
var (
	signOutName = pattern(`log(out|off)|sign(out|off)|endsession|abmelden`)
	signInName  = pattern(`(login|logon|signin|sessionsnew|sessionnew)(form|page)?$`)
	// stepName is a page on the way to being signed in.
	stepName = pattern(`^(2fa|mfa|otp|totp|twofactor|challenge|consent|authorize|sso|saml2?|oauth2?|oidc|interaction)$`)
	codeName = pattern(`^(otp|totp|onetimecode|passcode|(otp|totp|mfa|2fa|verification|twofactor)(code|token))$`)
	// actionName is a word by which a GET may change something.
	actionName = pattern(`^(delete|del|remove|destroy|revoke|drop|purge|clear|reset|kill|stop|start|restart|reboot|` +
		`shutdown|disable|enable|toggle|cancel|confirm|approve|accept|activate|deactivate|unsubscribe|subscribe|` +
		`create|add|new|set|save|update|send|mark|switch|impersonate|install|upgrade|run|exec|cron|generate|` +
		`regenerate|rotate|refresh|renew|callback|cb|redeem|consume|exchange|magic|invite|track|collect|beacon|` +
		`download|export|spawn|launch|exit|quit|disconnect|pop|ack|increment)$`)
	streamName = pattern(`^(socketio|sockjs|poll|polling|longpoll|` +
		`events|eventsource|stream|sse|ws|signalr|negotiate)$`)
	identityName = pattern(`^(me|self|whoami|user|userinfo|currentuser|current|session|profile|account|` +
		`myaccount|my|viewer|identity|auth)$`)
	accountName = pattern(`^(my|your|user|edit)?(account|profile|preferences|prefs|settings|dashboard|admin)` +
		`(settings)?$`)
	ownPageName = pattern(`^(my|your|user|edit)?(account|profile)(settings)?$`)
	// recordName is a word that the id of a lasting record follows, which is no secret.
	recordName = pattern(`^(users?|accounts?|profiles?|members?|orgs?|organi[sz]ations?|` +
		`teams?|workspaces?|projects?|tenants?)(id)?$`)
	secretKey = pattern(`token|secret|passw|nonce|csrf|xsrf|ticket|sess|signature|jwt|auth|key$|` +
		`^(code|state|sid|sig|otp|hash)$`)
	returnKey = pattern(`next|return|redir|back|continue|goto|dest|target|from|came|ref|url|uri|path|service|then|^rd$`)
)

// squeeze keeps only the letters and digits of text, in lower case.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// wordsOf splits text at punctuation and before a capital that follows a small letter.
func wordsOf(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !isWordRune(r) })
}

// looksRandom reports whether text may be a token or an id, and so must not be stored or relied on.
func looksRandom(text string) bool { return page.LooksRandom(text) }

// hasName reports whether text has name as a whole word, and not as a part of an address or a longer name.
// Both are in lower case.
func hasName(text, name string) bool {
	if name == "" || !strings.Contains(text, name) {
		return false
	}
	joins := func(r rune) bool { return isWordRune(r) || strings.ContainsRune("_-@.+", r) }
	if strings.ContainsFunc(name, func(r rune) bool { return !joins(r) }) {
		return true
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !joins(r) }) {
		if strings.Trim(word, ".@-") == name {
			return true
		}
	}
	return false
}

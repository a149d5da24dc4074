package cookiefile

import (
	"cmp"
	"strings"

	"github.com/signedin/signedin/session"
)

func isCurl(line string) bool {
	line = strings.TrimPrefix(line, "$ ")
	end := strings.IndexAny(line, " \t")
	return end > 0 && isCurlWord(line[:end])
}

func isCurlWord(word string) bool { return word == "curl" || word == "curl.exe" }

// curlCommand is what matters here of one command.
type curlCommand struct {
	url, bareURL string // with a scheme, and the first word that could be one without
	cookies      []string
}

// readCurl takes the cookies of the last command that sends some to the site;
// "Copy all as cURL" gives many. Nothing is run, expanded or opened.
func (col *collector) readCurl(text string) error {
	col.format = formatCurl
	var cmd curlCommand
	var cookies []string
	var anyURL, forSite bool
	finish := func() {
		address := cmp.Or(cmd.url, cmd.bareURL)
		anyURL = anyURL || address != ""
		if address != "" && col.isSite(address) {
			forSite = true
			if len(cmd.cookies) > 0 {
				cookies = cmd.cookies
			}
		}
		cmd = curlCommand{}
	}

	words := newLexer(strings.TrimPrefix(strings.TrimLeft(text, " \t"), "$ "))
	for word, ok := words.next(); ok; word, ok = words.next() {
		option, value := word, ""
		if len(word) > 2 && word[0] == '-' && takesValue(word[:2]) {
			option, value = word[:2], word[2:]
		} else if takesValue(word) {
			value, _ = words.next()
		}
		if isCurlWord(word) {
			finish()
		} else {
			cmd.take(option, value)
		}
	}
	finish()

	switch {
	case words.unclosed:
		return badInput("the cURL command ends inside a quote").WithHint("copy the whole command")
	case !anyURL:
		return badInput("the cURL command has no URL").WithHint("copy the whole command")
	case !forSite:
		return col.otherHost("the cURL command")
	case cookies == nil:
		return badInput("the cURL command holds no cookie").WithHint("copy a request made while signed in")
	}
	col.addPairs(place{"cookie", 1}, strings.Join(cookies, ";"))
	return nil
}

func (cmd *curlCommand) take(option, value string) {
	cookies, isCookie := "", false
	switch {
	case option == "-H" || option == "--header":
		cookies, isCookie = cutHeader(value, "Cookie")
	case option == "-b" || option == "--cookie":
		cookies, isCookie = value, strings.Contains(value, "=") // else it names a file
	case option == "--url":
		cmd.url = cmp.Or(cmd.url, value)
	case strings.HasPrefix(option, "-"):
	case strings.Contains(option, "://"):
		cmd.url = cmp.Or(cmd.url, option)
	default:
		cmd.bareURL = cmp.Or(cmd.bareURL, option)
	}
	if isCookie && len(cmd.cookies) <= session.MaxCookies {
		cmd.cookies = append(cmd.cookies, cookies)
	}
}

// takesValue knows the options whose value could pass for a URL or an option.
func takesValue(option string) bool {
	switch option {
	case "-H", "--header", "-b", "--cookie", "--url", "-X", "--request", "-A", "--user-agent", "-e", "--referer",
		"-d", "--json", "-F", "--form", "--form-string", "-u", "--user", "-x", "--proxy", "-o", "--output", "-c", "--cookie-jar":
		return true
	}
	return strings.HasPrefix(option, "--data")
}

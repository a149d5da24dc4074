package cookiefile

import (
	"cmp"
	"strings"
)

func isCurl(line string) bool {
	line = strings.TrimPrefix(line, "$ ")
	end := strings.IndexAny(line, " \t")
	return end > 0 && isCurlWord(line[:end])
}

func isCurlWord(word string) bool { return word == "curl" || word == "curl.exe" }

// curlCommand is what matters here of one command.
type curlCommand struct {
	request
	bareURL string // the first word that could be a URL with no scheme
}

// readCurl reads one command, or the many that "Copy all as cURL" gives. Nothing
// is run, expanded or opened.
func (col *collector) readCurl(text string) error {
	col.format = formatCurl
	var cmd curlCommand
	anyURL := false
	finish := func() {
		cmd.address = cmp.Or(cmd.address, cmd.bareURL)
		if cmd.address != "" {
			anyURL = true
			col.observe(cmd.request)
		}
		cmd = curlCommand{}
	}

	words := newLexer(strings.TrimPrefix(strings.TrimLeft(text, " \t"), "$ "))
	for word, ok := words.next(); ok; word, ok = words.next() {
		switch {
		case isCurlWord(word):
			finish()
		case takesValue(word):
			value, _ := words.next()
			cmd.take(word, value)
		case len(word) > 2 && takesValue(word[:2]):
			cmd.take(word[:2], word[2:])
		default:
			cmd.take(word, "")
		}
	}
	finish()

	switch {
	case words.unclosed:
		return badInput("the cURL command ends inside a quote").WithHint("copy the whole command")
	case !anyURL:
		return badInput("the cURL command has no URL").WithHint("copy the whole command")
	}
	return col.endTraffic("the cURL command", noSessionIn("the cURL command"))
}

func (cmd *curlCommand) take(option, value string) {
	switch option {
	case "-H", "--header":
		name, text, _ := strings.Cut(value, ":")
		cmd.addHeader(header{Name: name, Value: text})
	case "-b", "--cookie":
		if strings.Contains(value, "=") { // otherwise it names a file
			cmd.addHeader(header{Name: "Cookie", Value: value})
		}
	case "--oauth2-bearer":
		cmd.addHeader(header{Name: "Authorization", Value: "Bearer " + value})
	case "-u", "--user":
		cmd.addHeader(header{Name: "Authorization", Value: "Basic"})
	case "--url":
		cmd.address = cmp.Or(cmd.address, value)
	default:
		cmd.takeWord(option)
	}
}

func (cmd *curlCommand) takeWord(word string) {
	switch {
	case strings.HasPrefix(word, "-"):
	case strings.Contains(word, "://"):
		cmd.address = cmp.Or(cmd.address, word)
	default:
		cmd.bareURL = cmp.Or(cmd.bareURL, word)
	}
}

// takesValue knows the options whose value could pass for a URL or an option.
func takesValue(option string) bool {
	switch option {
	case "-H", "--header", "-b", "--cookie", "--url", "-X", "--request", "-A", "--user-agent", "-e", "--referer",
		"-d", "--json", "-F", "--form", "--form-string", "-u", "--user", "-x", "--proxy",
		"-o", "--output", "-c", "--cookie-jar", "--oauth2-bearer":
		return true
	}
	return strings.HasPrefix(option, "--data")
}

package probe

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/signedin/signedin/internal/site"
)

const (
	maxDepth  = 4
	maxFields = 2000
)

// What the keys of JSON are called, squeezed.
var (
	errorKey  = pattern(`^(error|errors|err|errorcode|errormessage|exception|fault)$`)
	okKey     = pattern(`^(ok|success|succeeded)$`)
	statusKey = pattern(`^(status|code|statuscode|result|state|errno)$`)
	badStatus = pattern(`^(40[0-9]|419|440|error|err|fail|failed|failure|expired|denied)$`)
	memberKey = pattern(`^(is|has)?(user)?(authenticated|authed|auth|loggedin|logged|signedin|login|session)$`)
	guestKey  = pattern(`^(is)?(anonymous|anon|guest)(user)?$`)
	// holderKey is a key whose object may describe who is signed in.
	holderKey = pattern(`^((current|loggedin|auth|session)?user(info|data)?|` +
		`me|viewer|account|profile|identity|userctx)$`)
	wrapperKey  = pattern(`^(data|result|response|payload|body|session|auth|query|ocs|props|attributes|claims)$`)
	emailKey    = pattern(`^(user|primary)?(email|mail)(address)?$`)
	usernameKey = pattern(`^(preferred)?(username|login|loginname|handle|user|currentuser)$`)
)

// field is a string in JSON that no array holds.
type field struct {
	keys  []string
	value string
}

func (f field) pointer() string { return pointerTo(f.keys) }

func pointerTo(keys []string) string { return "/" + strings.Join(keys, "/") }

// isPlainKey reports whether a key is a part of the answer's shape, and not data.
func isPlainKey(key string) bool {
	return key != "" && len(key) <= maxLabel && !strings.ContainsAny(key, "/~@ ") && !looksRandom(key)
}

// isSet reports whether a value is more than null, false, zero or empty.
func isSet(value json.RawMessage) bool {
	if len(value) > 16 {
		return true
	}
	bare := strings.Join(strings.Fields(string(value)), "")
	return !slices.Contains([]string{"null", "false", "0", `""`, "{}", "[]"}, bare)
}

func (r *reading) readJSON(body json.RawMessage, user string) {
	// An empty list is what a member with no items gets, too.
	r.markIf(site.MarkRefusal, !isSet(body) && body[0] != '[' && body[0] != '0')
	r.markIf("/", string(body) == "true")
	// Going level by level puts the outer keys first, which change least.
	type node struct {
		keys  []string
		value json.RawMessage
	}
	queue := []node{{value: body}}
	for i := 0; i < len(queue); i++ {
		at := queue[i]
		r.readValue(at.keys, at.value, user)
		if at.value[0] == '[' && describesAsker(at.keys[:max(0, len(at.keys)-1)]) {
			r.readList(at.keys, at.value)
		}
		var object map[string]json.RawMessage
		if len(at.keys) == maxDepth || at.value[0] != '{' || json.Unmarshal(at.value, &object) != nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if isPlainKey(key) && len(queue) < maxFields {
				queue = append(queue, node{append(slices.Clip(at.keys), key), object[key]})
			}
		}
	}

	// A guest's role, or an empty place for an account, means nothing beside the user's own name.
	if !r.marks[site.MarkUser] {
		r.markIf(site.MarkGuest, r.namesGuest)
		r.markIf(site.MarkRefusal, r.lacksAccount && !slices.ContainsFunc(r.fields, field.isInHolder))
	}
}

// readList notes which items a list has, since some sites only show a stranger fewer.
func (r *reading) readList(keys []string, list json.RawMessage) {
	if len(keys) == 0 {
		r.landmark("json", "list")
	}
	var items []struct {
		ID   json.RawMessage `json:"id"`
		Name json.RawMessage `json:"name"`
	}
	_ = json.Unmarshal(list, &items) // an item of another type is left with no name
	for _, item := range items[:min(len(items), maxLandmarks-len(r.items))] {
		r.items = append(r.items, digest(pointerTo(keys), string(item.ID)+string(item.Name)))
	}
}

func (f field) isInHolder() bool { return f.value != "" && isInHolder(f.keys) }

func (r *reading) readValue(keys []string, value json.RawMessage, user string) {
	text := string(value[:min(len(value), maxLabel)])
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		r.fields = append(r.fields, field{keys, text})
		r.markIf(site.MarkUser, user != "" && strings.EqualFold(text, user))
	}
	if len(keys) == 0 {
		r.markIf(site.MarkGuest, isGuest(text, user))
		return
	}
	pointer, key := pointerTo(keys), squeeze(keys[len(keys)-1])
	r.landmark("key", pointer)
	r.markIf(site.Mark(pointer), isSet(value))
	if !describesAsker(keys[:len(keys)-1]) {
		return
	}

	isNo := text == "false" || text == "null"
	switch {
	case guestKey().MatchString(key):
		// A bare "anonymous" is often a setting, so it counts only inside a user.
		ofUser := strings.HasPrefix(key, "is") || isInHolder(keys)
		r.markIf(site.MarkGuest, text == "true" && ofUser)
	case memberKey().MatchString(key):
		r.markIf(site.MarkRefusal, text == "false" && key != "auth" && key != "login")
	case isNo && holderKey().MatchString(key) && key != "profile" && key != "account":
		r.lacksAccount = true
	case usernameKey().MatchString(key), key == "name", key == "role":
		r.namesGuest = r.namesGuest || isGuest(text, user)
	case len(keys) > 1:
	case errorKey().MatchString(key):
		r.markIf(site.MarkRefusal, isSet(value))
		r.readMessage(string(value))
	case okKey().MatchString(key):
		r.markIf(site.MarkRefusal, text == "false")
	case statusKey().MatchString(key), key == "message", key == "msg", key == "detail":
		saysNo := key == "result" && text == "false"
		r.markIf(site.MarkRefusal, saysNo || badStatus().MatchString(text))
		r.readMessage(text)
	}
}

// describesAsker reports whether the object at keys is about the answer or who
// asked for it, and not about something else, such as a document's owner.
func describesAsker(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		return !holderKey().MatchString(squeeze(key)) && !wrapperKey().MatchString(squeeze(key))
	})
}

func isInHolder(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return holderKey().MatchString(squeeze(key)) })
}

// at returns the string at a pointer, or "".
func (r *reading) at(pointer string) string {
	for _, f := range r.fields {
		if f.pointer() == pointer {
			return f.value
		}
	}
	return ""
}

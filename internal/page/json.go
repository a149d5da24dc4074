package page

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxDepth is how deep a value may lie in JSON and still be found.
const maxDepth = 12

const jsonSpace = " \t\r\n"

// Leaf is a string or a number inside JSON.
type Leaf struct {
	Field string // as in session.Place
	Value string
}

// Key returns the name under which the last object holds the value at field.
func Key(field string) string {
	return unescapeKey(field[strings.LastIndexByte(field, '/')+1:])
}

func escapeKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func unescapeKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
}

// Leaves returns every string and number in text, also those in a string that
// holds JSON. It returns none if text is not JSON.
func Leaves(text string) []Leaf {
	return appendLeaves(nil, "", json.RawMessage(strings.Trim(text, jsonSpace)), maxDepth)
}

func appendLeaves(leaves []Leaf, field string, value json.RawMessage, depth int) []Leaf {
	if depth == 0 || len(value) == 0 {
		return leaves
	}
	leaf := Leaf{Field: field}
	if field == "" {
		leaf.Field = "/"
	}
	var number json.Number
	switch {
	case value[0] == '"' && json.Unmarshal(value, &leaf.Value) == nil:
		if members := membersOf(json.RawMessage(leaf.Value)); members != nil {
			return appendLeaves(leaves, field, json.RawMessage(leaf.Value), depth)
		}
		return append(leaves, leaf)
	case value[0] != 'n' && json.Unmarshal(value, &number) == nil:
		leaf.Value = number.String()
		return append(leaves, leaf)
	}
	members := membersOf(value)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if key != "" {
			leaves = appendLeaves(leaves, field+"/"+escapeKey(key), members[key], depth-1)
		}
	}
	return leaves
}

// membersOf returns the members of an object, or those of an array by index, or nil.
func membersOf(value json.RawMessage) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case len(value) == 0:
	case value[0] == '{' && json.Unmarshal(value, &members) == nil:
		return members
	case value[0] == '[' && json.Unmarshal(value, &array) == nil:
		members = make(map[string]json.RawMessage, len(array))
		for i, member := range array {
			members[strconv.Itoa(i)] = member
		}
		return members
	}
	return nil
}

// Replace returns text with value at field, which must be there already. A
// number stays a number if value is one. An empty field is all of text.
func Replace(text, field, value string) (string, bool) {
	if field == "" {
		return value, true
	}
	var keys []string
	if field != "/" {
		keys = strings.Split(strings.TrimPrefix(field, "/"), "/")
	}
	if len(keys) > maxDepth || !json.Valid([]byte(text)) {
		return "", false
	}
	replaced := replace(json.RawMessage(strings.Trim(text, jsonSpace)), keys, value)
	return string(replaced), replaced != nil
}

func replace(old json.RawMessage, keys []string, value string) json.RawMessage {
	if len(keys) == 0 {
		if isNumber(string(old)) && isNumber(value) {
			return json.RawMessage(value)
		}
		return encode(value)
	}
	var inner string
	if old[0] == '"' && json.Unmarshal(old, &inner) == nil {
		if membersOf(json.RawMessage(inner)) == nil {
			return nil
		}
		if replaced := replace(json.RawMessage(inner), keys, value); replaced != nil {
			return encode(string(replaced))
		}
		return nil
	}

	members, key := membersOf(old), unescapeKey(keys[0])
	if members[key] == nil {
		return nil
	}
	members[key] = replace(members[key], keys[1:], value)
	if members[key] == nil {
		return nil
	}
	if old[0] == '{' {
		return encode(members)
	}
	array := make([]json.RawMessage, len(members))
	for i := range array {
		array[i] = members[strconv.Itoa(i)]
	}
	return encode(array)
}

func isNumber(text string) bool {
	var number json.Number
	return json.Unmarshal([]byte(text), &number) == nil && text != "" && number.String() == text
}

func encode[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // the members were all read from valid JSON
	return encoded
}

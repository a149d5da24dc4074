package schema

import (
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object whose members have not been decoded.
type object map[string]jsontext.Value

// upgrade rewrites the spellings that clients send and the library cannot
// decode, in a schema and all its subschemas. It leaves any other fault for the
// library to report. required is the schema's own "required": true, which
// draft 3 puts on a property.
func upgrade(raw jsontext.Value) (upgraded jsontext.Value, required bool) {
	s, ok := decode[object](raw)
	if !ok || s == nil {
		return raw, false
	}
	required, isFlag := decode[bool](s["required"])
	if isFlag {
		delete(s, "required")
	}
	s.upgradeBound("exclusiveMinimum", "minimum")
	s.upgradeBound("exclusiveMaximum", "maximum")
	s.dropWhatChecksNothing()
	s.upgradeSubschemas()
	return encode(s), required
}

// upgradeBound turns draft 4's flag beside a bound into a bound of its own.
func (s object) upgradeBound(exclusive, bound string) {
	set, isFlag := decode[bool](s[exclusive])
	if !isFlag {
		return
	}
	delete(s, exclusive)
	if set && s[bound] != nil {
		s[exclusive] = s[bound]
	}
}

// dropWhatChecksNothing removes annotations, which come in many shapes, and
// limits that no answer can reach.
func (s object) dropWhatChecksNothing() {
	for _, keyword := range []string{"title", "examples", "format", "deprecated", "readOnly", "writeOnly"} {
		delete(s, keyword)
	}
	for _, keyword := range []string{"maxLength", "maxItems", "maxProperties"} {
		if limit, _ := decode[float64](s[keyword]); limit > math.MaxInt32 {
			delete(s, keyword)
		}
	}
	if string(s["properties"]) == "[]" {
		delete(s, "properties") // This is how PHP writes an empty object.
	}
}

func (s object) upgradeSubschemas() {
	for keyword, value := range maps.Clone(s) {
		switch keyword {
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema",
			"additionalProperties", "unevaluatedProperties", "propertyNames",
			"allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			s[keyword] = upgradeOneOrMany(value)
		case "$defs", "definitions", "patternProperties", "dependencies", "dependentSchemas":
			s[keyword], _ = upgradeNamed(value)
		case "properties":
			properties, required := upgradeNamed(value)
			s[keyword] = properties
			s.require(required)
		}
	}
}

func (s object) require(names []string) {
	if len(names) > 0 {
		listed, _ := decode[[]string](s["required"])
		names = slices.Concat(listed, names)
		slices.Sort(names)
		s["required"] = encode(slices.Compact(names))
	}
}

func upgradeOneOrMany(raw jsontext.Value) jsontext.Value {
	list, isList := decode[[]jsontext.Value](raw)
	if !isList {
		one, _ := upgrade(raw)
		return one
	}
	for i := range list {
		list[i], _ = upgrade(list[i])
	}
	return encode(list)
}

// upgradeNamed upgrades an object of schemas, and returns the names of those that are flagged as required.
func upgradeNamed(raw jsontext.Value) (jsontext.Value, []string) {
	named, ok := decode[object](raw)
	if !ok {
		return raw, nil
	}
	var required []string
	for name, value := range named {
		upgraded, flagged := upgrade(value)
		named[name] = upgraded
		if flagged {
			required = append(required, name)
		}
	}
	return encode(named), required
}

// decode reports false if raw is absent, null or not a T.
func decode[T any](raw jsontext.Value) (T, bool) {
	var v T
	err := json.Unmarshal(raw, &v, jsontext.AllowInvalidUTF8(true))
	return v, err == nil && raw.Kind() != 'n'
}

// encode is for values that decode gave, which always encode.
func encode[T any](v T) jsontext.Value {
	data, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	return data
}

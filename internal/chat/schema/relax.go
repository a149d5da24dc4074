package schema

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// relax drops the checks that the library would get wrong or refuse to make.
func (c *Compiler) relax(s *jsonschema.Schema) {
	if s.Pattern != "" && !c.supports(s.Pattern) {
		s.Pattern = ""
	}
	for pattern := range s.PatternProperties {
		if !c.supports(pattern) {
			delete(s.PatternProperties, pattern)
			s.AdditionalProperties, s.UnevaluatedProperties = nil, nil
		}
	}
	// In floating point, 0.07 is no multiple of 0.01.
	if s.MultipleOf != nil && *s.MultipleOf != math.Trunc(*s.MultipleOf) {
		s.MultipleOf = nil
	}
	respellTypes(s)
	if nullable, _ := s.Extra["nullable"].(bool); nullable { // OpenAPI's spelling
		allowNull(s)
	}
}

// typesOf returns the types that s allows, or nil if it does not say.
func typesOf(s *jsonschema.Schema) []string {
	if s.Type != "" {
		return []string{s.Type}
	}
	return s.Types
}

// respellTypes reads "STRING" as "string". It checks no type at all where one is
// unknown, such as draft 3's "any", since the library would refuse every value.
func respellTypes(s *jsonschema.Schema) {
	s.Type = strings.ToLower(s.Type)
	for i, name := range s.Types {
		s.Types[i] = strings.ToLower(name)
	}
	for _, name := range typesOf(s) {
		switch name {
		case "null", "boolean", "integer", "number", "string", "array", "object":
		default:
			s.Type, s.Types = "", nil
		}
	}
}

// supports reports whether Go can match pattern: it has no lookaround and no
// backreferences. It charges for the pattern's size.
func (c *Compiler) supports(pattern string) bool {
	if len(pattern) > maxPatternLen || c.patternSize > maxPatternSize {
		c.patternSize = maxPatternSize + 1
		return false
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil {
		c.patternSize += expandedSize(re)
	}
	return err == nil
}

func expandedSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpCharClass {
		return 1 + len(re.Rune)/32
	}
	return 1 + len(re.Rune) + size*max(re.Min, re.Max, 1)
}

// allowDescribedNulls lets a property be null where the tool's own words ask
// for that. Roo Code makes every property required and strips null from its
// type, while its descriptions go on showing "cwd": null.
func allowDescribedNulls(s *jsonschema.Schema, shownNull map[string]bool) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Required))) {
		p := s.Properties[name]
		if p == nil {
			continue
		}
		if shownNull[name] || describesNull(p.Description) {
			allowNull(p)
		}
	}
}

func describesNull(description string) bool {
	text := strings.ToLower(description)
	for _, denial := range []string{"not null", "not be null", "non-null", "not optional"} {
		if strings.Contains(text, denial) {
			return false
		}
	}
	return strings.Contains(text, "null") || strings.Contains(text, "optional")
}

// keysShownNull returns each KEY for which text has "KEY": null.
func keysShownNull(text string) map[string]bool {
	keys := map[string]bool{}
	previous := ""
	for piece := range strings.SplitSeq(text, `"`) {
		rest, afterKey := strings.CutPrefix(strings.TrimSpace(piece), ":")
		if afterKey && strings.HasPrefix(strings.TrimSpace(rest), "null") {
			keys[previous] = true
		}
		previous = piece
	}
	return keys
}

func allowNull(s *jsonschema.Schema) {
	s.Type, s.Types = "", typesOf(s)
	if s.Types != nil && !slices.Contains(s.Types, "null") {
		s.Types = append(s.Types, "null")
	}
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
}

package schema

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// validationSteps is the work that any validation may take, about a quarter
	// of a second. A large value is allowed more, in step with its size.
	validationSteps = 200_000
	// maxApplied bounds the subschemas being applied at once.
	maxApplied = 1024
)

// affordable reports whether validating value takes at most the given steps.
//
// The library tries every branch and cannot be interrupted, so a few lines of
// $ref and anyOf can keep it busy for years. This walks the same paths, or
// more, and gives up early. A limit on a schema's size or depth could not do
// this job: such a schema is small and shallow.
func (s *Schema) affordable(value any, steps int) bool {
	m := meter{refs: s.refs, left: steps}
	m.apply(s.resolved.Schema(), value, 0)
	return m.left >= 0
}

type meter struct {
	refs map[*jsonschema.Schema]*jsonschema.Schema
	left int
}

// apply charges for applying s to value, which is decoded JSON.
func (m *meter) apply(s *jsonschema.Schema, value any, depth int) {
	if depth > maxApplied {
		m.left = -1
	}
	if s == nil || m.left < 0 {
		return
	}
	depth++
	listed := len(s.Enum) + len(s.Properties) + len(s.Required) + len(s.DependentRequired) + len(s.DependencyStrings)
	m.left -= 1 + listed/16
	for _, list := range [][]*jsonschema.Schema{{m.refs[s], s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		m.applyAll(list, value, depth)
	}
	for _, named := range []map[string]*jsonschema.Schema{s.DependentSchemas, s.DependencySchemas} {
		for _, sub := range named {
			m.apply(sub, value, depth)
		}
	}
	switch v := value.(type) {
	case string:
		m.left -= len(v) * (1 + len(s.Pattern)/16) / 256
	case []any:
		m.quote(s, "array", v)
		for i := 0; i < len(v) && m.left >= 0; i++ {
			m.left--
			m.applyAll([]*jsonschema.Schema{s.Items, s.AdditionalItems, s.Contains, s.UnevaluatedItems}, v[i], depth)
			m.applyAll([]*jsonschema.Schema{nth(s.PrefixItems, i), nth(s.ItemsArray, i)}, v[i], depth)
		}
	case map[string]any:
		m.quote(s, "object", v)
		for name, member := range v {
			m.left--
			if m.left < 0 {
				return
			}
			m.apply(s.PropertyNames, name, depth)
			sub, declared := s.Properties[name]
			if !declared {
				sub = s.AdditionalProperties
			}
			m.applyAll([]*jsonschema.Schema{sub, s.UnevaluatedProperties}, member, depth)
			for _, sub := range s.PatternProperties {
				m.apply(sub, member, depth)
			}
		}
	}
}

func (m *meter) applyAll(list []*jsonschema.Schema, value any, depth int) {
	for _, s := range list {
		m.apply(s, value, depth)
	}
}

// quote charges for a whole array or object where the library would go through
// it: to compare it, or to quote it in an error.
func (m *meter) quote(s *jsonschema.Schema, kind string, value any) {
	types := typesOf(s)
	mistyped := types != nil && !slices.Contains(types, kind)
	if mistyped || s.Enum != nil || s.Const != nil || s.UniqueItems || s.Contains != nil {
		m.left -= weight(value) / 4
	}
}

func weight(value any) int {
	n := 1
	switch v := value.(type) {
	case string:
		n += len(v) / 64
	case []any:
		for _, item := range v {
			n += weight(item)
		}
	case map[string]any:
		for _, member := range v {
			n += weight(member)
		}
	}
	return n
}

func nth(list []*jsonschema.Schema, i int) *jsonschema.Schema {
	if i < len(list) {
		return list[i]
	}
	return nil
}

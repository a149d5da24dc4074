package openai

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// The limits on all schemas of one request, together.
const (
	maxSchemaBytes = 2 << 20
	maxSubschemas  = 50_000
)

// schema is a client's JSON Schema, ready to validate with.
type schema struct {
	resolved *jsonschema.Resolved
	refs     map[*jsonschema.Schema]*jsonschema.Schema // from a $ref to its target
}

// compiler compiles the schemas of one request.
type compiler struct {
	bytes, subschemas int
}

// compile returns nil for a schema that is absent. owner is the tool whose
// parameters these are, if any. Nothing is ever loaded from a file or URL.
func (c *compiler) compile(raw jsontext.Value, owner *functionSpec) (*schema, error) {
	if kind := raw.Kind(); kind == 0 || kind == 'n' {
		return nil, nil
	} else if kind != '{' {
		return nil, errors.New("a schema must be an object")
	}
	// The library takes some microseconds for each object, so count them first.
	c.bytes += len(raw)
	c.subschemas += strings.Count(string(raw), "{") + strings.Count(string(raw), "true") + strings.Count(string(raw), "false")
	if c.bytes > maxSchemaBytes || c.subschemas > maxSubschemas {
		return nil, fmt.Errorf("the request's schemas are over the limit of %d MiB or %d subschemas", maxSchemaBytes>>20, maxSubschemas)
	}
	root := &jsonschema.Schema{}
	if err := root.UnmarshalJSON(raw); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %s", clip(err.Error()))
	}
	nodes := flatten(nil, "", root)
	s := &schema{}
	var err error
	if s.refs, err = linkRefs(nodes); err != nil {
		return nil, err
	}
	var shownNull map[string]bool
	if owner != nil {
		shownNull = keysShownNull(owner.Description)
	}
	draft7 := strings.Contains(root.Schema, "draft-0")
	for _, n := range nodes {
		draft7 = draft7 || n.ItemsArray != nil
		relax(n.Schema)
		if owner != nil {
			allowDescribedNulls(n.Schema, shownNull)
		}
	}
	// The library knows two drafts, each under one name.
	if root.Schema = ""; draft7 {
		root.Schema = "http://json-schema.org/draft-07/schema#"
	}
	if s.resolved, err = root.Resolve(nil); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %s", clip(err.Error()))
	}
	if !s.affordable(nil, 2*len(raw)+1000) {
		return nil, errors.New("the schema's references go round in a circle, or multiply")
	}
	return s, nil
}

// validate checks one JSON value, which checkJSON has passed.
func (s *schema) validate(data []byte) error {
	if s == nil {
		return nil
	}
	var value any // as the library wants it
	if err := json.Unmarshal(data, &value); err != nil {
		return errors.New("a number is out of range")
	}
	if !s.affordable(value, validationSteps+4*len(data)) {
		return errors.New("checking it would take too long")
	}
	if err := s.resolved.Validate(value); err != nil {
		// A model reads this, in the repair turn.
		plainer := strings.NewReplacer("validating root: ", "", "validating /", "/", "<invalid reflect.Value>", "null")
		return errors.New(clip(plainer.Replace(err.Error())))
	}
	return nil
}

// node is a subschema and its JSON Pointer.
type node struct {
	pointer string
	*jsonschema.Schema
}

func flatten(nodes []node, pointer string, s *jsonschema.Schema) []node {
	if s == nil {
		return nodes
	}
	nodes = append(nodes, node{pointer, s})
	for step, child := range children(s) {
		nodes = flatten(nodes, pointer+step, child)
	}
	return nodes
}

// children yields the subschemas of s, with the pointer from s to each.
func children(s *jsonschema.Schema) iter.Seq2[string, *jsonschema.Schema] {
	type one = *jsonschema.Schema
	return func(yield func(string, one) bool) {
		for keyword, child := range map[string]one{
			"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems,
			"additionalProperties": s.AdditionalProperties, "propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
			"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "contentSchema": s.ContentSchema,
		} {
			if child != nil && !yield("/"+keyword, child) {
				return
			}
		}
		for keyword, list := range map[string][]one{
			"items": s.ItemsArray, "prefixItems": s.PrefixItems, "allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
		} {
			for i, child := range list {
				if !yield("/"+keyword+"/"+strconv.Itoa(i), child) {
					return
				}
			}
		}
		for keyword, named := range map[string]map[string]one{
			"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties, "patternProperties": s.PatternProperties,
			"dependencies": s.DependencySchemas, "dependentSchemas": s.DependentSchemas,
		} {
			for name, child := range named {
				if !yield(string(jsontext.Pointer("/"+keyword).AppendToken(name)), child) {
					return
				}
			}
		}
	}
}

// linkRefs finds the target of each $ref, and rewrites it as a pointer from the
// root, so that the library goes where affordable does.
func linkRefs(nodes []node) (map[*jsonschema.Schema]*jsonschema.Schema, error) {
	targets := map[string]node{}
	for _, n := range nodes {
		targets["#"+n.pointer] = n
		if n.Anchor != "" {
			targets["#"+n.Anchor] = n
		}
		if n.ID != "" {
			targets[n.ID] = n
		}
	}
	refs := map[*jsonschema.Schema]*jsonschema.Schema{}
	rootID := nodes[0].ID
	for _, n := range nodes {
		if n.DynamicRef != "" {
			return nil, errors.New("$dynamicRef is not supported")
		}
		n.ID, n.Anchor, n.DynamicAnchor, n.Vocabulary = "", "", "", nil
		if n.Ref == "" {
			continue
		}
		target, found := targets[n.Ref]
		if ref, err := url.PathUnescape(strings.TrimPrefix(n.Ref, rootID)); !found && err == nil {
			target, found = targets[ref]
		}
		if !found {
			return nil, fmt.Errorf("the $ref %.200q is not inside the schema; nothing is loaded from a file or URL", n.Ref)
		}
		n.Ref, refs[n.Schema] = "#"+(&url.URL{Fragment: target.pointer}).EscapedFragment(), target.Schema
	}
	return refs, nil
}

// relax drops the checks that the library would get wrong or refuse to make.
func relax(s *jsonschema.Schema) {
	// Go's regular expressions have no lookaround and no backreferences.
	unsupported := func(pattern string) bool {
		_, err := regexp.Compile(pattern)
		return err != nil
	}
	if s.Pattern != "" && unsupported(s.Pattern) {
		s.Pattern = ""
	}
	for pattern := range s.PatternProperties {
		if unsupported(pattern) {
			delete(s.PatternProperties, pattern)
			s.AdditionalProperties, s.UnevaluatedProperties = nil, nil
		}
	}
	// In floating point, 0.07 is no multiple of 0.01.
	if s.MultipleOf != nil && *s.MultipleOf != math.Trunc(*s.MultipleOf) {
		s.MultipleOf = nil
	}
	if nullable, _ := s.Extra["nullable"].(bool); nullable { // OpenAPI's spelling
		allowNull(s)
	}
}

// allowDescribedNulls lets a property be null where the tool's own words ask
// for that. Roo Code makes every property required and strips null from its
// type, while its descriptions go on showing "cwd": null.
func allowDescribedNulls(s *jsonschema.Schema, shownNull map[string]bool) {
	for _, name := range s.Required {
		if p := s.Properties[name]; p != nil && (shownNull[name] || describesNull(p.Description)) {
			allowNull(p)
		}
	}
}

func describesNull(description string) bool {
	text := strings.ToLower(description)
	if strings.Contains(text, "not null") || strings.Contains(text, "not be null") || strings.Contains(text, "non-null") || strings.Contains(text, "not optional") {
		return false
	}
	return strings.Contains(text, "null") || strings.Contains(text, "optional")
}

// keysShownNull returns each KEY for which text has "KEY": null.
func keysShownNull(text string) map[string]bool {
	keys := map[string]bool{}
	previous := ""
	for piece := range strings.SplitSeq(text, `"`) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(piece), ":"); ok && strings.HasPrefix(strings.TrimSpace(rest), "null") {
			keys[previous] = true
		}
		previous = piece
	}
	return keys
}

func allowNull(s *jsonschema.Schema) {
	if s.Type != "" {
		s.Type, s.Types = "", []string{s.Type}
	}
	if s.Types != nil && !slices.Contains(s.Types, "null") {
		s.Types = append(s.Types, "null")
	}
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
}

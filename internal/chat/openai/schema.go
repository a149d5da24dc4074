package openai

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// The limits on all schemas of one request, together.
const (
	maxSchemaBytes = 2 << 20 // a byte counts once for every four levels that it is nested
	maxSubschemas  = 20_000
	// Two things can grow far beyond the text that they come from: the paths of
	// subschemas under a long key, and the programs of patterns that repeat.
	maxPathBytes   = 8 << 20
	maxPatternSize = 500_000
	maxPatternLen  = 4096
)

var (
	errSchemaSize  = errors.New("the request's schemas are over the limit of 2 MiB (less if deeply nested), 20,000 subschemas or 8 MiB of paths to them")
	errPatternSize = errors.New("a pattern is over the limit of 4096 bytes, or the request's patterns expand to more than 500,000 steps")
)

// schema is a client's JSON Schema, ready to validate with.
type schema struct {
	resolved *jsonschema.Resolved
	refs     map[*jsonschema.Schema]*jsonschema.Schema // from a $ref to its target
}

// compiler compiles the schemas of one request.
type compiler struct {
	bytes, subschemas, pathBytes, patternSize int
}

// compile returns nil for a schema that is absent. owner is the tool whose
// parameters these are, if any. Nothing is ever loaded from a file or URL.
func (c *compiler) compile(raw jsontext.Value, owner *functionSpec) (*schema, error) {
	if kind := raw.Kind(); kind == 0 || kind == 'n' {
		return nil, nil
	} else if kind != '{' {
		return nil, errors.New("a schema must be an object")
	}
	if c.weigh(raw); c.bytes > maxSchemaBytes || c.subschemas > maxSubschemas {
		return nil, errSchemaSize
	}
	root := &jsonschema.Schema{}
	if err := root.UnmarshalJSON(raw); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %s", clip(err.Error()))
	}
	nodes := c.flatten(nil, "", root)
	if c.pathBytes > maxPathBytes {
		return nil, errSchemaSize
	}
	s := &schema{}
	var err error
	if s.refs, err = c.linkRefs(nodes); err != nil {
		return nil, err
	}
	var shownNull map[string]bool
	if owner != nil {
		shownNull = keysShownNull(owner.Description)
	}
	draft7 := strings.Contains(root.Schema, "draft-0")
	for _, n := range nodes {
		draft7 = draft7 || n.ItemsArray != nil
		if c.relax(n.Schema); c.patternSize > maxPatternSize {
			return nil, errPatternSize
		}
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

// weigh charges for what the library will do to decode raw. It reads each byte
// again at every level of nesting, and takes microseconds for each subschema.
func (c *compiler) weigh(raw jsontext.Value) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient())
	for {
		start := dec.InputOffset()
		token, err := dec.ReadToken()
		if err != nil {
			return
		}
		c.bytes += int(dec.InputOffset()-start) * max(1, dec.StackDepth()/4)
		if kind := token.Kind(); kind == '{' || kind == 't' || kind == 'f' {
			c.subschemas++
		}
	}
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

// flatten appends s and its subschemas to nodes. It stops short at maxPathBytes.
func (c *compiler) flatten(nodes []node, pointer string, s *jsonschema.Schema) []node {
	if s == nil {
		return nodes
	}
	nodes = append(nodes, node{pointer, s})
	for step, child := range children(s) {
		if c.pathBytes += len(pointer) + len(step); c.pathBytes > maxPathBytes {
			break
		}
		nodes = c.flatten(nodes, pointer+step, child)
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
func (c *compiler) linkRefs(nodes []node) (map[*jsonschema.Schema]*jsonschema.Schema, error) {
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
		if c.pathBytes += len(target.pointer); c.pathBytes > maxPathBytes {
			return nil, errSchemaSize
		}
		n.Ref, refs[n.Schema] = "#"+(&url.URL{Fragment: target.pointer}).EscapedFragment(), target.Schema
	}
	return refs, nil
}

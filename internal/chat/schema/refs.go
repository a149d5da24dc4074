package schema

import (
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// node is a subschema and its JSON Pointer.
type node struct {
	pointer string
	*jsonschema.Schema
}

// flatten appends s and its subschemas to nodes. It stops short at maxPathBytes.
func (c *Compiler) flatten(nodes []node, pointer string, s *jsonschema.Schema) []node {
	if s == nil {
		return nodes
	}
	nodes = append(nodes, node{pointer, s})
	for step, child := range children(s) {
		c.pathBytes += len(pointer) + len(step)
		if c.pathBytes > maxPathBytes {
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
			"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains,
			"unevaluatedItems": s.UnevaluatedItems, "additionalProperties": s.AdditionalProperties,
			"propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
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
			"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties,
			"patternProperties": s.PatternProperties, "dependencies": s.DependencySchemas,
			"dependentSchemas": s.DependentSchemas,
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
func (c *Compiler) linkRefs(nodes []node) (map[*jsonschema.Schema]*jsonschema.Schema, error) {
	if c.pathBytes > maxPathBytes {
		return nil, errSchemaSize // The nodes are not all there.
	}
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
			const message = "the $ref %.200q is not inside the schema; nothing is loaded from a file or URL"
			return nil, fmt.Errorf(message, n.Ref)
		}
		c.pathBytes += len(target.pointer)
		if c.pathBytes > maxPathBytes {
			return nil, errSchemaSize
		}
		n.Ref = "#" + (&url.URL{Fragment: target.pointer}).EscapedFragment()
		refs[n.Schema] = target.Schema
	}
	return refs, nil
}

// Package schema checks JSON against the schemas that clients send.
//
// It takes them as they come: in any draft, and with keywords that the library
// underneath cannot check. Nothing is ever loaded from a file or URL, and no
// schema or value can cost much time or memory.
package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/signedin/signedin/internal/chat/memory"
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

// The memory that the library takes for a subschema, and for a step of a pattern.
const (
	perSubschema   = 2 << 10
	perPatternStep = 64
)

var (
	errSchemaSize = errors.New("the request's schemas are over the limit of 2 MiB (less if deeply nested), " +
		"20,000 subschemas or 8 MiB of paths to them")
	errPatternSize = errors.New("a pattern is over the limit of 4096 bytes, " +
		"or the request's patterns expand to more than 500,000 steps")
)

// Schema is a client's JSON Schema, ready to validate with. Nil takes any value.
type Schema struct {
	resolved *jsonschema.Resolved
	refs     map[*jsonschema.Schema]*jsonschema.Schema // from a $ref to its target
}

// Compiler compiles the schemas of one request. The zero value is ready.
//
// It takes JSON that is valid and of limited depth. An error of type
// *session.Error is a lack of memory; any other may quote the schema at length.
type Compiler struct {
	bytes, subschemas, pathBytes, patternSize int

	hold memory.Hold
}

// Compile returns nil for a schema that is absent.
func (c *Compiler) Compile(ctx context.Context, raw jsontext.Value) (*Schema, error) {
	return c.compile(ctx, raw, func(*jsonschema.Schema) {})
}

// CompileParameters is Compile for the parameters of a tool with that description.
func (c *Compiler) CompileParameters(ctx context.Context, raw jsontext.Value, description string) (*Schema, error) {
	shownNull := keysShownNull(description)
	return c.compile(ctx, raw, func(s *jsonschema.Schema) { allowDescribedNulls(s, shownNull) })
}

// compile calls adjust with every subschema.
func (c *Compiler) compile(ctx context.Context, raw jsontext.Value, adjust func(*jsonschema.Schema)) (*Schema, error) {
	if raw.Kind() == 0 || raw.Kind() == 'n' {
		return nil, nil
	}
	root, err := c.read(ctx, raw)
	if err != nil {
		return nil, err
	}
	nodes := c.flatten(nil, "", root)
	refs, err := c.linkRefs(nodes)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		c.relax(n.Schema)
		adjust(n.Schema)
	}
	if err := c.checkLimits(ctx); err != nil {
		return nil, err
	}
	root.Schema = draftOf(nodes)
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	s := &Schema{resolved: resolved, refs: refs}
	if !s.affordable(nil, 2*len(raw)+1000) {
		return nil, errors.New("the schema's references go round in a circle, or multiply")
	}
	return s, nil
}

func (c *Compiler) read(ctx context.Context, raw jsontext.Value) (*jsonschema.Schema, error) {
	if raw.Kind() != '{' {
		return nil, errors.New("a schema must be an object")
	}
	c.weigh(raw)
	if err := c.checkLimits(ctx); err != nil {
		return nil, err
	}
	root := &jsonschema.Schema{}
	if root.UnmarshalJSON(raw) == nil {
		return root, nil
	}
	// Few schemas need upgrading, and it costs as much as reading them.
	upgraded, _ := upgrade(raw)
	root = &jsonschema.Schema{}
	if err := root.UnmarshalJSON(upgraded); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	return root, nil
}

// checkLimits checks what has been counted so far, and takes the memory for it.
func (c *Compiler) checkLimits(ctx context.Context) error {
	if c.bytes > maxSchemaBytes || c.subschemas > maxSubschemas || c.pathBytes > maxPathBytes {
		return errSchemaSize
	}
	if c.patternSize > maxPatternSize {
		return errPatternSize
	}
	text := memory.Copies * (c.bytes + c.pathBytes)
	return c.hold.Grow(ctx, text+perSubschema*c.subschemas+perPatternStep*c.patternSize)
}

// draftOf returns the $schema to validate by. The library knows two drafts, each
// under one name, and takes none to mean 2020-12.
func draftOf(nodes []node) string {
	hasTuple := slices.ContainsFunc(nodes, func(n node) bool { return n.ItemsArray != nil })
	if hasTuple || strings.Contains(nodes[0].Schema.Schema, "draft-0") {
		return "http://json-schema.org/draft-07/schema#"
	}
	return ""
}

// weigh charges for what the library will do to decode raw. It reads each byte
// again at every level of nesting, and takes microseconds for each subschema.
func (c *Compiler) weigh(raw jsontext.Value) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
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

// Validate checks one valid JSON value of limited depth. The error may quote it at length.
func (s *Schema) Validate(data []byte) error {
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
		return errors.New(plainer.Replace(err.Error()))
	}
	return nil
}

// Required returns the properties that the schema's top level requires.
func (s *Schema) Required() []string {
	if s == nil {
		return nil
	}
	return s.resolved.Schema().Required
}

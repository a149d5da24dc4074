package schema

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func compile(text, description string) (*Schema, error) {
	return new(Compiler).CompileParameters(context.Background(), []byte(text), description)
}

type schemaCase struct{ schema, description, good, bad string }

func schemaCases() map[string]schemaCase {
	const command = `{"type":"object","properties":{"command":{"type":"string"},"cwd":{"type":"string"%s}},"required":["command","cwd"]}`
	const noCwd, noCommand = `{"command":"ls","cwd":null}`, `{"command":null,"cwd":"/"}`
	return map[string]schemaCase{
		"Roo Code's example":           {fmt.Sprintf(command, ""), `Example: { "command": "ls", "cwd": null }`, noCwd, noCommand},
		"Roo Code's optional":          {fmt.Sprintf(command, `,"enum":["/"],"description":"Optional folder"`), "", noCwd, noCommand},
		"null, not described":          {fmt.Sprintf(command, ""), "Runs cwd, or null.", `{"command":"ls","cwd":"/"}`, noCwd},
		"null, ruled out":              {fmt.Sprintf(command, `,"description":"Must not be null"`), "", `{"command":"ls","cwd":"/"}`, noCwd},
		"nullable":                     {fmt.Sprintf(command, `,"nullable":true`), "", noCwd, noCommand},
		"draft 4's minimum":            {`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":0,"exclusiveMinimum":true}`, "", `1`, `0`},
		"draft 4's maximum, nested":    {`{"items":{"anyOf":[{"maximum":9007199254740991,"exclusiveMaximum":true}]}}`, "", `[9007199254740990]`, `[9007199254740991]`},
		"a flag that is off":           {`{"minimum":0,"exclusiveMinimum":false,"exclusiveMaximum":true}`, "", `0`, `-1`},
		"a required property":          {`{"properties":{"a":{"required":true},"b":{"required":false}}}`, "", `{"a":1}`, `{"b":1}`},
		"required both ways":           {`{"required":["b"],"properties":{"a":{"required":true}}}`, "", `{"a":1,"b":1}`, `{"a":1}`},
		"required within required":     {`{"properties":{"a":{"required":true,"properties":{"b":{"required":true}}}}}`, "", `{"a":{"b":1}}`, `{"a":{}}`},
		"properties named as keywords": {`{"properties":{"title":{"required":true},"required":{"const":{"required":true}}}}`, "", `{"title":1,"required":{"required":true}}`, `{"required":{"required":true}}`},
		"upgraded in definitions":      {`{"$ref":"#/definitions/a","definitions":{"a":{"minimum":0,"exclusiveMinimum":true}}}`, "", `1`, `0`},
		"odd annotations":              {`{"type":"object","properties":[],"examples":"a","deprecated":"yes"}`, "", `{}`, `7`},
		"a limit past 32 bits":         {`{"minLength":1,"maxLength":9007199254740991}`, "", `"a"`, `""`},
		"types in capitals":            {`{"type":"ARRAY","items":{"type":["STRING"]}}`, "", `["a"]`, `[7]`},
		"draft 3's any":                {`{"type":"array","items":{"type":"any"}}`, "", `["a",7]`, `7`},
		"draft 7":                      {`{"$schema":"http://json-schema.org/draft-07/schema","items":[{"type":"string"}],"additionalItems":false}`, "", `["a"]`, `["a",1]`},
		"a tuple, no draft":            {`{"items":[{"type":"string"}]}`, "", `["a",1]`, `[1]`},
		"draft 2019":                   {`{"$schema":"https://json-schema.org/draft/2019-09/schema","type":"integer"}`, "", `7.0`, `7.5`},
		"pattern":                      {`{"pattern":"^a"}`, "", `"ab"`, `"ba"`},
		"lookahead":                    {`{"type":"string","pattern":"^(?!a)"}`, "", `"ab"`, `7`},
		"lookahead in a key":           {`{"type":"object","patternProperties":{"^(?!a)":{}},"additionalProperties":false}`, "", `{"b":1}`, `7`},
		"cents":                        {`{"multipleOf":0.01,"maximum":1}`, "", `0.07`, `2`},
		"recursive":                    {`{"type":"object","additionalProperties":{"$ref":"#"}}`, "", `{"a":{"b":{}}}`, `{"a":{"b":7}}`},
		"odd pointer":                  {`{"$ref":"#/$defs/a~1b%20c","$defs":{"a/b c":{"const":7}}}`, "", `7`, `8`},
		"anchor":                       {`{"$ref":"#n","$defs":{"a":{"$anchor":"n","const":7}}}`, "", `7`, `8`},
		"by id":                        {`{"$id":"Tree","type":"array","items":{"$ref":"Tree"}}`, "", `[[],[[]]]`, `[[7]]`},
		"under the root's id":          {`{"$id":"urn:x","$ref":"urn:x#/definitions/a","definitions":{"a":{"const":7}}}`, "", `7`, `8`},
	}
}

func TestSchemas(t *testing.T) {
	for name, test := range schemaCases() {
		s, err := compile(test.schema, test.description)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if good, bad := s.Validate([]byte(test.good)), s.Validate([]byte(test.bad)); good != nil || bad == nil {
			t.Errorf("%s: the good value gave %v, and the bad one %v", name, good, bad)
		}
	}
}

func TestNoRefIsLoaded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, ref := range []string{server.URL + "/schema.json", "file://" + file, file, "#/missing"} {
		if _, err := compile(`{"properties":{"a":{"$ref":`+strconv.Quote(ref)+`}}}`, ""); err == nil || !strings.Contains(err.Error(), "not inside the schema") {
			t.Errorf("%s: got %v", ref, err)
		}
	}
}

// doubling returns definitions of which d0 applies the last 2^n times.
func doubling(n int) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, `"d%d":{"allOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	return fmt.Sprintf(`"$defs":{%s"d%d":{}}`, &defs, n)
}

func TestRunawaySchemas(t *testing.T) {
	for _, text := range []string{`{"$ref":"#"}`, `{"$ref":"#/$defs/d0",` + doubling(60) + `}`} {
		if _, err := compile(text, ""); err == nil || !strings.Contains(err.Error(), "circle, or multiply") {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
	for text, value := range map[string]string{
		`{"items":{"$ref":"#/$defs/d0"},` + doubling(60) + `}`:      `[1]`,
		`{"anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`: strings.Repeat("[", 60) + strings.Repeat("]", 60),
	} {
		s, err := compile(text, "")
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Validate([]byte(value)); err == nil || !strings.Contains(err.Error(), "too long") {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestALargeValueIsAffordable(t *testing.T) {
	s, err := compile(`{"type":"array","items":{"anyOf":[{"type":"null"},{"type":"object","properties":{"n":{"type":"integer"}}}]}}`, "")
	if err == nil {
		err = s.Validate([]byte("[" + strings.Repeat(`{"n":7},`, 40_000) + "null]"))
	}
	if err != nil {
		t.Error(err)
	}
}

func FuzzSchema(f *testing.F) {
	for _, test := range schemaCases() {
		f.Add(test.schema, test.description, test.good)
	}
	f.Add(`{"items":{"$ref":"#/$defs/d0"},`+doubling(3)+`}`, "", `[1]`)
	f.Fuzz(func(t *testing.T, text, description, value string) {
		if len(text) > 4000 || !jsontext.Value(text).IsValid() || !jsontext.Value(value).IsValid() {
			return
		}
		if upgraded, _ := upgrade([]byte(text)); !upgraded.IsValid() {
			t.Fatalf("upgraded to %q", upgraded)
		}
		s, err := compile(text, description)
		if err != nil {
			return
		}
		if first, second := s.Validate([]byte(value)), s.Validate([]byte(value)); (first == nil) != (second == nil) {
			t.Fatalf("got %v, and then %v", first, second)
		}
	})
}

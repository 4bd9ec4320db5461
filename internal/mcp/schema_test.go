package mcp

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSchemasBecomeOnesThatEveryProviderTakes(t *testing.T) {
	const open = `{"type":"object","properties":{}}`
	for given, want := range map[string]string{
		`null`: open,
		`{"$schema":"http://json-schema.org/draft-07/schema#","type":["object","null"],"properties":null,"required":["gone"]}`: open,
		`{"$ref":"#"}`: open,
		`{"description":"` + strings.Repeat("x", maxSchemaBytes) + `"}`: open,
		`{"$ref":"#/$defs/In","$defs":{"In":{"properties":{"a":{}},"required":["a"]}}}`: `{"type":"object","properties":{"a":{}},"required":["a"],
			"$defs":{"In":{"properties":{"a":{}},"required":["a"]}}}`,
		`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}]}`: `{"type":"object",
			"properties":{"k":{"anyOf":[{"const":1},{"const":2}]}}}`,
		`{"properties":{"required":{"type":"array","items":[{"minimum":0,"exclusiveMinimum":true}],"required":true,"default":null}}}`: `{"type":"object",
			"properties":{"required":{"type":"array","items":{"anyOf":[{"minimum":0}]},"default":null}}}`,
	} {
		got, renamed := portableSchema(decode[any](t, given))
		assert.JSONEq(t, want, string(got))
		assert.Empty(t, renamed)
	}
}

func TestEveryReferenceStillLeadsToItsSchema(t *testing.T) {
	for name, c := range map[string]struct{ schema, fits, unfit string }{
		"into a root branch": {
			`{"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`, `{"b":1}`, `{"b":"1"}`,
		},
		"from a root branch to itself": {
			`{"oneOf":[{"properties":{"a":{"type":"integer"},"b":{"$ref":"#/oneOf/0"}}}]}`, `{"b":{"b":{"a":1}}}`, `{"b":{"b":{"a":"1"}}}`,
		},
		"into a renamed input": {
			`{"properties":{"a /":{"items":{"type":"integer"}},"b":{"$ref":"#/properties/a%20~1/items"}}}`, `{"b":1}`, `{"b":"1"}`,
		},
		"into a tuple, from a definition": {
			`{"properties":{"a":{"items":[{"type":"integer"}]},"b":{"$ref":"#/$defs/B"}},"$defs":{"B":{"$ref":"#/properties/a/items/0"}}}`, `{"b":1}`, `{"b":"1"}`,
		},
		"to a root whose inputs are renamed only at the top": {
			`{"properties":{"a b":{"type":"integer"},"b":{"$ref":"#"}}}`, `{"b":{"b":{"a b":1}}}`, `{"b":{"b":{"a b":"1"}}}`,
		},
		"to nothing": {`{"properties":{"b":{"$ref":"#/$defs/Gone","type":"integer"}}}`, `{"b":1}`, `{"b":"1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := portableSchema(decode[any](t, c.schema))
			schema, err := decode[*jsonschema.Schema](t, string(got)).Resolve(nil)
			require.NoError(t, err, "%s", got)
			require.NoError(t, schema.Validate(decode[any](t, c.fits)), "%s", got)
			require.Error(t, schema.Validate(decode[any](t, c.unfit)), "%s", got)
		})
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestToolNamesAreValidAndStayDistinct(t *testing.T) {
	long := strings.Repeat("x", 70)
	seen := map[string]bool{}
	for _, name := range []string{"a_b", "a.b", "a/b", "查找", "搜索", long + "1", long + "2"} {
		safe := identifier("mcp__s__"+name, notInToolName)
		assert.Regexp(t, `^mcp__s__[A-Za-z0-9_-]{1,56}$`, safe)
		assert.False(t, seen[safe], safe)
		seen[safe] = true
	}
	assert.True(t, seen["mcp__s__a_b"])
}

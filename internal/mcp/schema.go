package mcp

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxIdentifier is the length that every provider takes for a tool's or an input's name.
	maxIdentifier  = 64
	maxSchemaBytes = 64 << 10
)

var (
	notInToolName  = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	notInInputName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
)

// identifier returns name if providers take it. Otherwise it returns one that they
// do, ending in a digest of the original, so that it neither collides nor depends on other names.
func identifier(name string, refused *regexp.Regexp) string {
	safe := refused.ReplaceAllString(name, "_")
	if safe == name && name != "" && len(name) <= maxIdentifier {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "_" + hex.EncodeToString(sum[:3])
	return safe[:min(len(safe), maxIdentifier-len(suffix))] + suffix
}

type object = map[string]any

// portableSchema rewrites an input schema, in place, into what all providers take:
// a plain object at the root, in the 2020-12 dialect. It may allow more than the
// original, which the server still checks. It also returns the inputs that it renamed.
func portableSchema(input any) (schema jsontext.Value, renamed map[string]string) {
	root, _ := input.(object)
	if root == nil {
		root = object{}
	}
	targets := targetsOf(root)
	walk(root, modernise)
	whole := maps.Clone(root)
	properties, required := inputsOf(root, root, map[string]bool{})
	renamed = map[string]string{}
	safe, safeRequired := object{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		as := identifier(name, notInInputName)
		if safe[as] = properties[name]; as != name {
			renamed[as] = name
		}
		if slices.Contains(required, any(name)) {
			safeRequired = append(safeRequired, as)
		}
	}
	if len(properties) > 0 && root["properties"] == nil {
		delete(root, "additionalProperties")
	}
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "then", "else", "required"} {
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", safe
	if len(safeRequired) > 0 {
		root["required"] = safeRequired
	}
	maps.DeleteFunc(targets, func(ref string, _ any) bool { return resolve(root, ref) != nil })
	if len(renamed) > 0 { // inputs get their names back only at the top, so a nested root keeps the server's
		maps.DeleteFunc(whole, func(keyword string, _ any) bool {
			return keyword == "$id" || keyword == "$defs" || keyword == "definitions"
		})
		targets["#"] = whole
	}
	redefine(root, targets)
	schema, err := json.Marshal(root, json.Deterministic(true))
	if err != nil || len(schema) > maxSchemaBytes {
		return jsontext.Value(`{"properties":{},"type":"object"}`), nil
	}
	return schema, renamed
}

// inputsOf gathers a schema's properties with those of its branches and of what it refers to.
func inputsOf(root, schema object, followed map[string]bool) (properties object, required []any) {
	properties = object{}
	add := func(branch any, binding bool) {
		if branch, ok := branch.(object); ok {
			more, needed := inputsOf(root, branch, followed)
			for name, property := range more {
				properties[name] = either(properties[name], property)
			}
			if binding {
				required = append(required, needed...)
			}
		}
	}
	if ref, ok := schema["$ref"].(string); ok && !followed[ref] {
		followed[ref] = true
		add(resolve(root, ref), true)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			add(branch, keyword == "allOf")
		}
	}
	own, _ := schema["properties"].(object)
	maps.Copy(properties, own)
	needed, _ := schema["required"].([]any)
	return properties, append(required, needed...)
}

func either(a, b any) any {
	if a == nil || reflect.DeepEqual(a, b) {
		return b
	}
	return object{"anyOf": []any{a, b}}
}

// modernise rewrites the forms of older dialects, and the omissions, that providers refuse.
func modernise(schema object) {
	maps.DeleteFunc(schema, func(keyword string, value any) bool {
		_, isFlag := value.(bool)
		return keyword == "$schema" || value == nil && keyword != "const" && keyword != "default" ||
			isFlag && (keyword == "required" || keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum")
	})
	if tuple, ok := schema["items"].([]any); ok {
		if delete(schema, "items"); len(tuple) > 0 {
			schema["items"] = object{"anyOf": tuple}
		}
	}
	types, _ := schema["type"].([]any)
	if schema["items"] == nil && (schema["type"] == "array" || slices.Contains(types, "array")) {
		schema["items"] = object{}
	}
}

// walk visits a schema, and then each that it holds.
func walk(value any, visit func(object)) {
	switch schema := value.(type) {
	case []any:
		for _, inner := range schema {
			walk(inner, visit)
		}
	case object:
		visit(schema)
		for _, keyword := range []string{
			"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames",
		} {
			walk(schema[keyword], visit)
		}
		for _, keyword := range []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"} {
			named, _ := schema[keyword].(object)
			for _, inner := range named {
				walk(inner, visit)
			}
		}
	}
}

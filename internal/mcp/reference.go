package mcp

import (
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// resolve returns what a reference to a place in the same schema leads to, or nil.
func resolve(root object, ref string) (target any) {
	pointer, err := url.PathUnescape(strings.TrimPrefix(ref, "#"))
	if err != nil {
		return nil
	}
	target = root
	for name := range jsontext.Pointer(pointer).Tokens() {
		list, _ := target.([]any)
		parent, _ := target.(object)
		target = parent[name]
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(list) {
			target = list[i]
		}
	}
	return target
}

// targetsOf resolves all references to places in the same schema.
func targetsOf(root object) map[string]any {
	targets := map[string]any{}
	walk(root, func(schema object) {
		if ref, _ := schema["$ref"].(string); strings.HasPrefix(ref, "#/") {
			targets[ref] = resolve(root, ref)
		}
	})
	return targets
}

// redefine mends the references whose targets have lost their place: each that is still
// in use becomes a definition. A reference that never had a target is dropped.
func redefine(root object, lost map[string]any) {
	added := object{}
	var mend func(schema object)
	mend = func(schema object) {
		ref, _ := schema["$ref"].(string)
		switch target, isLost := lost[ref]; {
		case target != nil:
			name := identifier(ref, notInToolName)
			if schema["$ref"] = "#/$defs/" + name; added[name] == nil {
				added[name] = target
				walk(target, mend)
			}
		case isLost:
			delete(schema, "$ref")
		}
	}
	if walk(root, mend); len(added) > 0 {
		own, _ := root["$defs"].(object)
		maps.Copy(added, own)
		root["$defs"] = added
	}
}

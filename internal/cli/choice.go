package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func normalised[T ~string](typed string) T { return T(strings.ToLower(strings.TrimSpace(typed))) }

// checkChoice passes a flag that was left out, or that has one of the values in any case.
func checkChoice[T ~string](flag, typed string, values []T) error {
	if typed == "" || slices.Contains(values, normalised[T](typed)) {
		return nil
	}
	return misuse("--%s must be one of %v; it is %q", flag, values, typed)
}

// pick finds the one item that has the typed id or, failing that, name.
func pick[T any](kind, typed string, items []T, label func(T) (id, name string)) (found T, err error) {
	var named []T
	var all []string
	typed = strings.TrimSpace(typed)
	for _, item := range items {
		id, name := label(item)
		if id == typed {
			return item, nil
		}
		if strings.EqualFold(name, typed) {
			named = append(named, item)
		}
		all = append(all, fmt.Sprintf("%q (%s)", name, id))
	}
	if len(named) == 1 {
		return named[0], nil
	}
	return found, misuse("--%s must name one %[1]s, by its name or id. You can use: %s", kind, listed(all))
}

func listed(choices []string) string {
	const most = 20
	if len(choices) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(choices[:most], ", "), len(choices)-most)
	}
	return cmp.Or(strings.Join(choices, ", "), "none")
}

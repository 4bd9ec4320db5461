package builtin

import (
	"bytes"
	_ "embed"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"keel/internal/tool"
)

//go:embed edit.md
var editDescription string

type editInput struct {
	Path       string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	OldString  string `json:"old_string" jsonschema:"The text to replace."`
	NewString  string `json:"new_string" jsonschema:"The text to put in its place."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every match instead of requiring exactly one."`
}

func planEdit(c *call, in editInput) (tool.Plan, error) {
	switch in.OldString {
	case "":
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "old_string is empty. To create a file or replace all of it, use Write.")
	case in.NewString:
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "old_string and new_string are the same.")
	}
	return c.planChange("Edit", in.Path, func(old []byte, exists bool) ([]byte, string, error) {
		if !exists {
			return nil, "", tool.Errorf(tool.NotFound, "%s does not exist. To create it, use Write.", printable(in.Path))
		}
		content, replaced, err := in.apply(old)
		return content, fmt.Sprintf("Replaced %s.", plural(replaced, "match")), err
	})
}

// apply edits a file's bytes in whatever encoding they are.
func (in editInput) apply(content []byte) ([]byte, int, error) {
	utf16 := utf16Of(content)
	if utf16 == nil {
		return in.applyToBytes(content)
	}
	text, _ := utf16.NewDecoder().Bytes(content) // damage shows in the round trip
	if again, err := utf16.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, content) {
		return nil, 0, tool.Errorf(tool.Failed, "The file starts like UTF-16 but is not, so an edit would damage it. Use a command.")
	}
	text, replaced, err := in.applyToBytes(text)
	if err != nil {
		return nil, 0, err
	}
	content, err = utf16.NewEncoder().Bytes(text)
	return content, replaced, err
}

func (in editInput) applyToBytes(content []byte) ([]byte, int, error) {
	doc := newDocument(content, in.OldString)
	old, latin1 := []byte(in.OldString), isLatin1(content)
	matches := doc.find(old)
	// A file may mix the two encodings, so text beyond ASCII is looked for in both.
	if legacy, err := charmap.Windows1252.NewEncoder().Bytes(old); err == nil && !bytes.Equal(legacy, old) {
		if latin1 = len(matches) == 0 && !utf8.Valid(content); latin1 {
			old, matches = legacy, doc.find(legacy)
		}
	}
	if len(matches) == 0 {
		return nil, 0, doc.noMatch(in.OldString)
	}
	if len(matches) > maxMatches {
		return nil, 0, tool.Errorf(tool.InvalidInput, "old_string matches more than %d times. Add lines around it to single one out, or use a command.", maxMatches)
	}
	if len(matches) > 1 && !in.ReplaceAll {
		return nil, 0, doc.severalMatches(matches)
	}
	replacement := []byte(in.NewString)
	if latin1 {
		var err error
		if replacement, err = charmap.Windows1252.NewEncoder().Bytes(replacement); err != nil {
			return nil, 0, tool.Errorf(tool.InvalidInput,
				"The file is in Latin-1 (Windows-1252), which lacks a character of new_string. Use an escape, or convert the file with iconv.")
		}
	}
	if len(matches)*(len(replacement)-len(old)) > maxFileBytes {
		return nil, 0, tooLarge("The file")
	}
	edited, replaced := doc.replace(matches, len(old), replacement)
	return edited, replaced, nil
}

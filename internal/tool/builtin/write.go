package builtin

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/sandbox"
	"keel/internal/tool"
)

//go:embed write.md
var writeDescription string

type writeInput struct {
	Path    string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	Content string `json:"content" jsonschema:"The whole content of the file."`
}

func planWrite(c *call, in writeInput) (tool.Plan, error) {
	if strings.HasSuffix(in.Path, "/") {
		return tool.Plan{}, tool.Errorf(tool.InvalidInput, "The path ends in a slash; give the name of a file.")
	}
	return c.planChange("Write", in.Path, func(_ []byte, exists bool) ([]byte, string, error) {
		verb := "Created"
		if exists {
			verb = "Replaced"
		}
		return []byte(in.Content), fmt.Sprintf("%s the file with %s.", verb, plural(len(in.Content), "byte")), nil
	})
}

// change computes a file's new content from its old, and says what it did.
type change func(old []byte, exists bool) (content []byte, report string, err error)

func (c *call) planChange(verb, path string, apply change) (tool.Plan, error) {
	place, needs, err := c.reach(path, boundary.Write)
	summary := verb + " " + c.name(place.Path)
	return tool.Plan{Effect: policy.Writes, Summary: summary, Needs: needs, Justification: summary, File: place.Path,
		Run: func(context.Context, io.Writer) (tool.Result, error) { return c.change(place, apply) },
	}, err
}

func (c *call) change(place sandbox.Place, apply change) (tool.Result, error) {
	defer c.writes.lock(place.Host)()
	name := c.name(place.Path)
	old, info, err := c.current(place)
	if err != nil {
		return tool.Result{}, err
	}
	if seen := c.env.Seen(place.Path); info != nil && seen != "" && seen != versionOf(old) {
		return tool.Result{}, tool.Errorf(tool.Stale, "%s has changed since you last read it. Read it again before you change it.", name)
	}
	content, report, err := apply(old, info != nil)
	if err != nil {
		return tool.Result{}, err
	}
	if len(content) > maxFileBytes {
		return tool.Result{}, tooLarge(name)
	}
	notes, err := c.sandbox.Replace(c.view, place, content, info)
	if err != nil {
		return tool.Result{}, c.fileError(place.Path, err)
	}
	return tool.Result{
		Output: withNotes(name+": "+report, notes),
		Files:  []tool.File{{Path: place.Path, Version: versionOf(content), Written: true, Diff: diff(name, old, content)}},
	}, nil
}

// current returns what a file that is about to be changed holds. A missing file has no info.
func (c *call) current(place sandbox.Place) ([]byte, fs.FileInfo, error) {
	file, info, err := c.open(place)
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Failure == tool.NotFound {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	switch {
	case info.IsDir():
		return nil, nil, c.notAFile(place, info.Mode())
	case info.Size() > maxFileBytes:
		return nil, nil, tooLarge(c.name(place.Path))
	case info.Mode().Perm()&0o222 == 0:
		return nil, nil, tool.Errorf(tool.Failed, "%s is read-only (mode %04o). If it is meant to change, chmod it first.", c.name(place.Path), info.Mode().Perm())
	}
	content, err := readAll(file, info)
	if err != nil {
		return nil, nil, c.fileError(place.Path, err)
	}
	return content, info, nil
}

func tooLarge(name string) error {
	return tool.Errorf(tool.Failed, "%s is or would be over %d MiB, the limit for Write and Edit. Use a command.", name, maxFileBytes>>20)
}

// maxDiffLines bounds a diff's memory, which is some hundred bytes a line however short that is.
const maxDiffLines = 100_000

func diff(name string, before, after []byte) string {
	if isBinary(before) || isBinary(after) || max(bytes.Count(before, lf), bytes.Count(after, lf)) > maxDiffLines {
		return ""
	}
	text := func(content []byte) string {
		decoded, _ := io.ReadAll(withoutBOM(bytes.NewReader(content), content)) // memory is read without error
		return fileText(bytes.ReplaceAll(decoded, crlf, lf))
	}
	unified := udiff.Unified("a/"+name, "b/"+name, text(before), text(after))
	if len(unified) > tool.MaxOutput {
		unified = unified[:strings.LastIndexByte(unified[:tool.MaxOutput], '\n')+1]
	}
	return unified
}

// pathLocks keeps two sessions' changes to one file apart, so that neither is lost.
type pathLocks [64]sync.Mutex

func (l *pathLocks) lock(path string) (unlock func()) {
	mu := &l[crc32.ChecksumIEEE([]byte(path))%uint32(len(l))]
	mu.Lock()
	return mu.Unlock
}

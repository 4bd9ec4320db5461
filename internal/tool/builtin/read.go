package builtin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"keel/internal/boundary"
	"keel/internal/policy"
	"keel/internal/sandbox"
	"keel/internal/tool"
)

//go:embed read.md
var readDescription string

type readInput struct {
	Path   string     `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	Offset tool.Count `json:"offset,omitempty" jsonschema:"The number of the first line to return. Default 1."`
	Limit  tool.Count `json:"limit,omitempty" jsonschema:"The most lines to return. Default 2000."`
}

const (
	defaultLines = 2000
	maxLineBytes = 8 << 10
	maxListed    = 500
	sniffBytes   = 8 << 10
)

func planRead(c *call, in readInput) (tool.Plan, error) {
	place, needs, err := c.reach(in.Path, boundary.Read)
	summary := "Read " + c.name(place.Path)
	return tool.Plan{Effect: policy.Reads, Summary: summary, Needs: needs, Justification: summary,
		Run: func(ctx context.Context, _ io.Writer) (tool.Result, error) { return c.read(ctx, place, in) },
	}, err
}

func (c *call) read(ctx context.Context, place sandbox.Place, in readInput) (tool.Result, error) {
	file, info, err := c.open(place)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	if info.IsDir() {
		return c.list(place, file)
	}
	content, version, err := contentOf(file, info)
	if err != nil {
		return tool.Result{}, c.fileError(place.Path, err)
	}
	var result tool.Result
	reader := bufio.NewReaderSize(content, sniffBytes)
	start, _ := reader.Peek(sniffBytes) // a short file is no error
	switch name := c.name(place.Path); {
	case isImage(start):
		var picture []byte
		if picture, err = io.ReadAll(io.LimitReader(reader, maxImageBytes+1)); err == nil {
			result, err = imageResult(name, picture)
		}
	case isBinary(start):
		result.Output = fmt.Sprintf("%s is a binary file (%s, %d bytes). Inspect it with a command.", name, http.DetectContentType(start), info.Size())
	default:
		result.Output, err = page(ctx, withoutBOM(reader, start), max(int(in.Offset), 1), cmp.Or(int(in.Limit), defaultLines))
	}
	result.Files = []tool.File{{Path: place.Path, Version: version}}
	return result, err
}

// open opens a file or a folder, and names anything else for what it is.
func (c *call) open(place sandbox.Place) (*os.File, fs.FileInfo, error) {
	file, info, err := c.view.Open(place)
	switch {
	case err != nil:
		return nil, nil, c.fileError(place.Path, err)
	case file == nil:
		return nil, nil, c.notAFile(place, info.Mode())
	}
	return file, info, nil
}

func (c *call) list(place sandbox.Place, dir *os.File) (tool.Result, error) {
	entries, err := dir.ReadDir(maxListed + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return tool.Result{}, c.fileError(place.Path, err)
	}
	var names []string
	for _, entry := range entries[:min(len(entries), maxListed)] {
		name := printable(entry.Name())
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	listing := ends(c.name(place.Path)+" is a directory. It holds:\n"+cmp.Or(strings.Join(names, "\n"), "nothing"), maxShown)
	if len(entries) > maxListed {
		listing = withNote(listing, "Cut to %d entries. Use Glob to find others.", maxListed)
	}
	return tool.Result{Output: listing}, nil
}

// page numbers the lines from first on. It holds one line in memory, and stops reading after the last.
func page(ctx context.Context, text io.Reader, first, limit int) (string, error) {
	lines := bufio.NewReaderSize(text, maxLineBytes)
	var out strings.Builder
	for number := 1; ctx.Err() == nil; number++ {
		line, err := lines.ReadSlice('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			return endOfFile(out.String(), number-1)
		}
		skipped := 0
		if errors.Is(err, bufio.ErrBufferFull) {
			whole := wholeCharacters(line)
			line, skipped = whole, len(line)-len(whole)
		}
		var shown string
		if number >= first {
			shown = fileText(bytes.TrimSuffix(bytes.TrimSuffix(line, lf), []byte("\r")))
			if number-first >= limit || out.Len()+len(shown) > maxShown {
				return withNote(out.String(), "Lines %d to %d. The file goes on: continue with offset %d.", first, number-1, number), nil
			}
		}
		for errors.Is(err, bufio.ErrBufferFull) && ctx.Err() == nil {
			line, err = lines.ReadSlice('\n')
			skipped += len(bytes.TrimRight(line, "\r\n"))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return "", cmp.Or(ctx.Err(), err)
		}
		if skipped > 0 {
			shown += fmt.Sprintf("[… %d more bytes in this line]", skipped)
		}
		if number >= first {
			fmt.Fprintf(&out, "%d\t%s\n", number, shown)
		}
	}
	return "", ctx.Err()
}

func endOfFile(shown string, lines int) (string, error) {
	switch {
	case lines == 0:
		return withNote("", "The file is empty."), nil
	case shown == "":
		return "", tool.Errorf(tool.InvalidInput, "The offset is past the end: the file has %s.", plural(lines, "line"))
	}
	return shown, nil
}

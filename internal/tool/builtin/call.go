package builtin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"keel/internal/boundary"
	"keel/internal/sandbox"
	"keel/internal/tool"
)

// call is one use of a tool, from its plan to its result.
type call struct {
	*Box
	env  tool.Env
	view *sandbox.View
}

func (b *Box) newCall(env tool.Env) *call { return &call{Box: b, env: env, view: b.View(env)} }

// define makes a tool whose calls are planned within one view of the boundary.
func define[In any](box *Box, name, description string, plan func(*call, In) (tool.Plan, error)) tool.Tool {
	return tool.Define(name, description, func(_ context.Context, env tool.Env, in In) (tool.Plan, error) {
		box.jobs.touch(env.SessionID)
		return plan(box.newCall(env), in)
	}, tool.OneOf(boundary.Read, boundary.Write), tool.OneOf(boundary.Exact, boundary.Subtree), tool.OneOf[ecosystemName]("go", "npm", "pip"))
}

// reach finds where a path leads, and what has to be granted before it is opened.
func (c *call) reach(path string, access boundary.Access) (sandbox.Place, boundary.Expansion, error) {
	var needs boundary.Expansion
	switch {
	case path == "":
		return sandbox.Place{}, needs, tool.Errorf(tool.InvalidInput, "The path is empty.")
	case len(path) > boundary.MaxPathBytes || strings.ContainsRune(path, 0):
		return sandbox.Place{}, needs, tool.Errorf(tool.InvalidInput, "A path has at most %d bytes and no NUL.", boundary.MaxPathBytes)
	case access == boundary.Write && c.env.Mode == boundary.Explore:
		return sandbox.Place{}, needs, errExploring
	}
	place, err := c.view.Locate(c.expandTilde(path))
	if err != nil {
		return place, needs, c.fileError(path, err)
	}
	if c.view.Allows(place, access) {
		return place, needs, nil
	}
	if c.view.Forbids(place.Path) {
		return place, needs, forbidden(place.Path)
	}
	need := boundary.Path{Path: place.Path, Access: access, Scope: boundary.Exact}
	if isFolder(place.Host) {
		if access == boundary.Write {
			return place, needs, c.notAFile(place, fs.ModeDir)
		}
		need.Scope = boundary.Subtree
	}
	needs.Filesystem = []boundary.Path{need}
	if err := needs.Validate(); err != nil {
		return place, needs, tool.Errorf(tool.InvalidInput, "This path is outside the sandbox and cannot be asked for: %v.", err)
	}
	return place, needs, nil
}

// expandTilde reads a leading ~ as the shell does. Otherwise a write would make
// a folder named ~, whose careless removal takes a person's home with it.
func (c *call) expandTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return c.view.Home() + path[1:]
	}
	return path
}

var errExploring = tool.Errorf(tool.Blocked, "Nothing can be written in explore mode. Describe the change instead.")

func forbidden(path string) error {
	return tool.Errorf(tool.Blocked, "%s can never be opened: it belongs to Keel, to another workspace or to the system.", printable(path))
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// name is how a path is shown: relative to the workspace if it is inside.
func (c *call) name(path string) string {
	return printable(strings.TrimPrefix(path, c.view.Workspace()+"/"))
}

// printable quotes a name that would break a line or is not text.
func printable(name string) string {
	rest := name
	for rest != "" && ' ' <= rest[0] && rest[0] <= '~' { // a search asks this of every file
		rest = rest[1:]
	}
	if !utf8.ValidString(rest) || strings.ContainsFunc(rest, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// fileError words a system error, without the server's own path in it.
func (c *call) fileError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return tool.Errorf(tool.NotFound, "%s does not exist.", c.name(path))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return tool.Errorf(tool.Failed, "%s: %v.", c.name(path), err)
}

func (c *call) notAFile(place sandbox.Place, mode fs.FileMode) error {
	kind := "a device"
	switch {
	case mode.IsDir():
		kind = "a directory"
	case mode&fs.ModeNamedPipe != 0:
		kind = "a FIFO (named pipe)"
	case mode&fs.ModeSocket != 0:
		kind = "a socket"
	}
	return tool.Errorf(tool.InvalidInput, "%s is %s, not a regular file.", c.name(place.Path), kind)
}

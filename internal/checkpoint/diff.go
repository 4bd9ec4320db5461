package checkpoint

import (
	"bytes"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// The largest file that is compared. That takes some hundred bytes a line, however short it is.
	maxTextBytes = 1 << 20
	maxTextLines = 100_000
	// A page of files ends at either of these.
	maxPageFiles = 500
	maxPageBytes = 2 << 20
)

// FileStatus says what happened to a file.
type FileStatus string

// The statuses of a changed file.
const (
	Added    FileStatus = "added"
	Modified FileStatus = "modified"
	Deleted  FileStatus = "deleted"
)

// FileChange is what a turn did to one file.
type FileChange struct {
	// Path is relative to the session's folder. It is in double quotes, with escapes, if it is not one line of text.
	Path   string     `json:"path"`
	Status FileStatus `json:"status"`
	// OldMode and NewMode are permissions in octal, or "link".
	OldMode string `json:"oldMode,omitempty"`
	NewMode string `json:"newMode,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Diff is a unified diff. It is empty if only the mode changed, or if Binary or Erased is set.
	Diff string `json:"diff"`
	// Binary marks a file that is not shown as text: it holds a NUL, or has over 1 MiB or 100,000 lines.
	Binary bool `json:"binary,omitzero"`
	// Erased marks a diff that is withheld, because one of the turn's calls was erased.
	Erased bool `json:"erased,omitzero"`
	// TooLarge marks a file over 16 MiB, which a rewind leaves as it is.
	TooLarge bool `json:"tooLarge,omitzero"`
	// Shared marks a change that may hold someone else's work, which a rewind refuses.
	Shared bool `json:"shared,omitzero"`
}

// FileChanges is a page of changed files, sorted by path.
type FileChanges struct {
	Files []FileChange `json:"files"`
	// Next is the offset of the next page, or null on the last.
	Next *int `json:"next"`
}

// Totals sums up a log.
type Totals struct{ Files, Added, Removed int }

// Totals counts a log's files and lines, on top of the earlier logs, which must be complete and the
// same each time. It looks only at the paths that have changed since it last did.
func (s *Store) Totals(logID string, earlier ...string) (t Totals, err error) {
	before, err := s.sum(earlier)
	if err != nil && !errors.Is(err, ErrGone) { // work can go on after its beginning has expired
		return t, err
	}
	l := s.log(logID)
	err = l.read(func() error {
		for path := range before {
			if _, ok := l.counted[path]; !ok {
				l.uncounted[path] = true
			}
		}
		for path := range l.uncounted {
			var now Totals
			c, changed := l.changes[path]
			if first, ok := before[path]; !changed {
				c = first
			} else if ok {
				c.Before = first.Before
			}
			if c.showsFile() {
				file, err := s.objects.describe(c)
				if err != nil {
					return err
				}
				now = Totals{1, file.Added, file.Removed}
			}
			was, sum := l.counted[path], l.totals
			l.totals = Totals{sum.Files + now.Files - was.Files, sum.Added + now.Added - was.Added, sum.Removed + now.Removed - was.Removed}
			l.counted[path] = now
			delete(l.uncounted, path)
		}
		t, l.uncounted = l.totals, map[name]bool{} // a map that was large stays slow to range over
		return nil
	})
	return t, err
}

// Changes returns the files of logs that followed each other, from an offset on, with their diffs.
func (s *Store) Changes(logIDs []string, offset int) (page FileChanges, err error) {
	changes, err := s.sum(logIDs)
	at, size := 0, 0
	for _, c := range changes.sorted() {
		if !c.showsFile() {
			continue
		}
		if at++; at <= offset {
			continue
		}
		if len(page.Files) == maxPageFiles || size >= maxPageBytes {
			page.Next = new(at - 1)
			break
		}
		file, err := s.objects.describe(c)
		if err != nil {
			return page, err
		}
		page.Files, size = append(page.Files, file), size+len(file.Diff)
	}
	return page, err
}

// sum adds up logs that followed each other.
func (s *Store) sum(logIDs []string) (changeSet, error) {
	sum := changeSet{}
	for _, id := range logIDs {
		l := s.log(id)
		if err := l.read(func() error { sum.add(l.changes.sorted()...); return nil }); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

func (c change) showsFile() bool {
	return c.Before != c.After && (c.Before.isFile() || c.After.isFile())
}

func (o objects) describe(c change) (FileChange, error) {
	file := FileChange{
		Path: c.Path.String(), Status: Modified, OldMode: c.Before.modeText(), NewMode: c.After.modeText(),
		TooLarge: c.large(), Shared: c.Shared,
	}
	oldName, newName := "a/"+file.Path, "b/"+file.Path
	switch {
	case !c.Before.isFile():
		file.Status, oldName = Added, "/dev/null"
	case !c.After.isFile():
		file.Status, newName = Deleted, "/dev/null"
	}
	before, err := o.get(c.Before.Hash)
	if err != nil {
		return file, err
	}
	after, err := o.get(c.After.Hash)
	if file.Binary = c.large() || !isText(before) || !isText(after); err != nil || file.Binary {
		return file, err
	}
	file.Diff = udiff.Unified(oldName, newName, asText(before), asText(after))
	if _, hunks, ok := strings.Cut(file.Diff, "\n@@"); ok {
		file.Added, file.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	}
	return file, nil
}

func isText(data []byte) bool {
	return len(data) <= maxTextBytes && bytes.IndexByte(data, 0) < 0 && bytes.Count(data, []byte("\n")) <= maxTextLines
}

// asText reads what is not UTF-8 as Latin-1, so that bytes which differ look different.
func asText(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var text strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size == 1 {
			r = rune(data[0])
		}
		text.WriteRune(r)
		data = data[size:]
	}
	return text.String()
}

func (e entry) modeText() string {
	switch {
	case !e.isFile():
		return ""
	case e.Mode == fs.ModeSymlink:
		return "link"
	}
	return strconv.FormatUint(uint64(e.Mode), 8)
}

// Package paging holds the limits and the cursors of the protocol's lists.
package paging

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"keel/internal/fault"
)

const (
	defaultLimit = 50
	maxLimit     = 500
	maxIDBytes   = 256
)

// Limit is the size of the page that a caller gets for the one that they asked for.
func Limit(asked int) (int, error) {
	if asked < 0 {
		return 0, fault.New(fault.Invalid, "limit must not be negative").With("field", "limit")
	}
	return min(cmp.Or(asked, defaultLimit), maxLimit), nil
}

// BadCursor refuses a cursor that its list cannot have returned.
func BadCursor() error {
	return fault.New(fault.Invalid, "before is not a cursor of this list; pass the before of the previous page").With("field", "before")
}

// Position is where a page begins in a list that is ordered by time and id, latest first.
type Position struct {
	// Time is zero on the first page.
	Time  time.Time
	ID    string
	Limit int
}

// Parse reads a cursor that [Cut] returned, or "" for the first page.
func Parse(before string, limit int) (at Position, err error) {
	if at.Limit, err = Limit(limit); err != nil || before == "" {
		return at, err
	}
	digits, id, _ := strings.Cut(before, ".")
	micros, err := strconv.ParseUint(digits, 10, 56)
	if err != nil || id == "" || len(id) > maxIDBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return at, BadCursor()
	}
	at.Time, at.ID = time.UnixMicro(int64(micros)), id
	return at, nil
}

// Cut takes a page from a read of one item more, and returns the cursor of the next if there is one.
func Cut[T any](items []T, limit int, key func(T) (time.Time, string)) (page []T, before *string) {
	if len(items) <= limit {
		return items, nil
	}
	at, id := key(items[limit-1])
	return items[:limit], new(strconv.FormatInt(at.UnixMicro(), 10) + "." + id)
}

package builtin

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"

	"keel/internal/tool"
)

// capture keeps the start and the end of a stream of any length.
type capture struct {
	half int // bytes kept of each end

	mu    sync.Mutex
	start []byte
	end   []byte // a ring once it is full
	next  int    // the oldest byte of the ring
	total int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	rest := c.fill(&c.end, c.fill(&c.start, p))
	for len(rest) > 0 {
		n := copy(c.end[c.next:], rest)
		c.next, rest = (c.next+n)%c.half, rest[n:]
	}
	return len(p), nil
}

// fill moves what fits from p to a buffer and returns the rest.
func (c *capture) fill(buffer *[]byte, p []byte) []byte {
	n := min(len(p), c.half-len(*buffer))
	*buffer = append(*buffer, p[:n]...)
	return p[n:]
}

// take returns what was written since the last take. If more may come, a character
// or escape that is not whole yet is left for the next one.
func (c *capture) take(more bool) tool.Result {
	c.mu.Lock()
	kept, split, total := append(append(c.start, c.end[c.next:]...), c.end[:c.next]...), len(c.start), c.total
	lost := total - int64(len(kept))
	c.start, c.end, c.next = nil, nil, 0
	if more {
		whole := wholeLength(kept)
		kept, c.start = kept[:whole], slices.Clone(kept[whole:])
	}
	c.total = int64(len(c.start))
	c.mu.Unlock()

	if lost == 0 {
		return excerpt(plainOutput(kept))
	}
	result := excerpt(plainOutput(kept[:split]) + omission(lost) + plainOutput(kept[split:]))
	result.Output = withNote(result.Output, "The command wrote %d bytes. Only the start and the end were kept.", total)
	return result
}

// Viewers are sent at most this much of a command's output in a second. A flood
// costs no more than that, and a long build never goes silent.
const maxLive = 256 << 10

// liveText passes output on as plain text, holding back a character or escape that is not whole yet.
type liveText struct {
	to      io.Writer
	pending []byte
	// taken counts the bytes since the second began.
	taken int
	since time.Time
}

func (l *liveText) Write(p []byte) (int, error) {
	if time.Since(l.since) > time.Second {
		l.taken, l.since = 0, time.Now()
	}
	if l.taken > maxLive {
		return len(p), nil
	}
	l.pending = append(l.pending, p...)
	whole := wholeLength(l.pending)
	text := plainOutput(l.pending[:whole])
	l.pending = append(l.pending[:0], l.pending[whole:]...)
	if l.taken += len(p); l.taken > maxLive {
		text, l.pending = withNote(text, "Some output is skipped here while the command runs.")+"\n", nil
	}
	if text != "" {
		_, _ = io.WriteString(l.to, text) // viewers never affect a command
	}
	return len(p), nil
}

// wholeLength leaves out an escape, a line end or a character that later output may complete.
func wholeLength(p []byte) int {
	const longestEscape = 256
	from := max(0, len(p)-longestEscape)
	if i := bytes.LastIndexByte(p[from:], 0x1b); i >= 0 {
		if last := p[from+i:]; !terminalEscape.Match(last) && bytes.IndexByte(last, '\n') < 0 {
			return from + i
		}
	}
	if bytes.HasSuffix(p, []byte("\r")) {
		return len(p) - 1
	}
	return len(wholeCharacters(p))
}

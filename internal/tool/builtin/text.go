package builtin

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"keel/internal/tool"
)

// maxShown is how much of an output the model gets at once. It leaves room
// under [tool.MaxOutput] for the notes that follow.
const maxShown = 48 << 10

// terminalEscape matches control sequences, command strings and two-character escapes.
var terminalEscape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-OQ-WYZ\\\x60-~])`)

// plainOutput turns what a program wrote for a terminal into text that is safe to store and show.
func plainOutput(raw []byte) string {
	if bytes.IndexByte(raw, 0x1b) >= 0 {
		raw = terminalEscape.ReplaceAll(raw, nil)
	}
	if bytes.IndexByte(raw, '\r') >= 0 {
		raw = bytes.ReplaceAll(bytes.ReplaceAll(raw, crlf, lf), []byte("\r"), lf)
	}
	return visible(raw, func(byte) rune { return utf8.RuneError })
}

// fileText shows a file's bytes, reading any that are not UTF-8 as Windows-1252, the superset of Latin-1.
func fileText(raw []byte) string { return visible(raw, charmap.Windows1252.DecodeByte) }

// visible returns valid UTF-8 in which control characters are shown by their symbols, such as ␀ and ␛.
func visible(raw []byte, stray func(byte) rune) string {
	var text strings.Builder
	text.Grow(len(raw))
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			r = stray(raw[0])
		}
		switch {
		case r == '\n' || r == '\t' || r == '\f':
		case r < ' ':
			r += '␀'
		case r == 0x7f:
			r = '␡'
		case r >= 0x80 && r < 0xa0:
			r = utf8.RuneError
		}
		text.WriteRune(r)
		raw = raw[size:]
	}
	return text.String()
}

// wholeCharacters drops the start of a character from the end of raw.
func wholeCharacters(raw []byte) []byte {
	for i := len(raw) - 1; i >= max(0, len(raw)-utf8.UTFMax); i-- {
		if !utf8.FullRune(raw[i:]) {
			return raw[:i]
		}
	}
	return raw
}

// head returns at most the first n bytes of text, in whole characters.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// tail returns at most the last n bytes of text, in whole characters.
func tail(text string, n int) string {
	start := max(0, len(text)-n)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

func shorten(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return head(text, n-len("…")) + "…"
}

// excerpt returns a result with all of text if it is short, or else with its two ends and the whole kept.
func excerpt(text string) tool.Result {
	if len(text) <= maxShown {
		return tool.Result{Output: text}
	}
	return tool.Result{Output: ends(text, maxShown), Full: []byte(ends(text, tool.MaxKeptOutput))}
}

// ends cuts the middle out of a text that is longer than n bytes.
func ends(text string, n int) string {
	if len(text) <= n {
		return text
	}
	const room = 64 // for the marker
	first, last := head(text, n/2-room), tail(text, n/2-room)
	return first + omission(int64(len(text)-len(first)-len(last))) + last
}

func omission(size int64) string { return fmt.Sprintf("\n[… %d bytes left out …]\n", size) }

// withNote adds a line in brackets, which the model can tell from a program's own words.
func withNote(text, format string, args ...any) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + "[" + fmt.Sprintf(format, args...) + "]"
}

func plural(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// withNotes adds the sandbox's notes, which may quote names that a command chose.
func withNotes(text string, notes []string) string {
	for _, note := range notes[:min(len(notes), 14)] {
		text = withNote(text, "%s", shorten(plainOutput([]byte(note)), 1000))
	}
	return text
}

package builtin

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"keel/internal/tool"
)

// document is a file's bytes together with a copy in which CRLF is LF, for matching.
type document struct {
	raw, text []byte
	// folded lists the offsets in text of the LFs that stand for a CRLF.
	folded []int32
	// literal is set when the caller spelled line ends out, and so is taken at its word.
	literal bool
}

func newDocument(raw []byte, old string) document {
	doc := document{raw: raw, text: raw, literal: strings.Contains(old, "\r")}
	if doc.literal || !bytes.Contains(raw, crlf) {
		return doc
	}
	doc.text, doc.folded = make([]byte, 0, len(raw)), make([]int32, 0, bytes.Count(raw, crlf))
	for line := range bytes.Lines(raw) {
		if body, ok := bytes.CutSuffix(line, crlf); ok {
			doc.text = append(doc.text, body...)
			doc.folded, line = append(doc.folded, int32(len(doc.text))), lf
		}
		doc.text = append(doc.text, line...)
	}
	return doc
}

// rawOffset maps an offset in text to raw. A folded LF maps to its CR.
func (d document) rawOffset(offset int) int {
	before, _ := slices.BinarySearch(d.folded, int32(offset))
	return offset + before
}

// maxMatches bounds the memory that an edit takes.
const maxMatches = 100_000

// find returns where old starts in text, and stops once it is past maxMatches. Two matches that
// overlap are as ambiguous as any two, so a lone match is followed by one that overlaps it.
func (d document) find(old []byte) []int {
	var matches []int
	for from := 0; len(matches) <= maxMatches; {
		i := bytes.Index(d.text[from:], old)
		if i < 0 {
			break
		}
		matches, from = append(matches, from+i), from+i+len(old)
	}
	if len(matches) == 1 {
		if i := bytes.Index(d.text[matches[0]+1:], old); i >= 0 {
			matches = append(matches, matches[0]+1+i)
		}
	}
	return matches
}

func (d document) replace(matches []int, length int, replacement []byte) (edited []byte, replaced int) {
	edited = make([]byte, 0, len(d.raw)+len(replacement))
	copied, lineEnd, ending := 0, -1, lf
	for _, match := range matches {
		start, end := d.rawOffset(match), d.rawOffset(match+length)
		if start < copied {
			continue
		}
		edited = append(edited, d.raw[copied:start]...)
		if d.folded == nil {
			edited = append(edited, replacement...)
		} else {
			if lineEnd < start {
				lineEnd = d.lineEndFrom(start)
				ending = endingOf(d.raw[:min(lineEnd+1, len(d.raw))])
			}
			edited = appendWithLineEnds(edited, replacement, d.raw[start:end], ending)
		}
		copied = end
		replaced++
	}
	return append(edited, d.raw[copied:]...), replaced
}

// lineEndFrom returns the offset in raw of the next LF, or its length if there is none.
func (d document) lineEndFrom(offset int) int {
	if i := bytes.IndexByte(d.raw[offset:], '\n'); i >= 0 {
		return offset + i
	}
	return len(d.raw)
}

// endingOf returns the last line end in text.
func endingOf(text []byte) []byte {
	if bytes.HasSuffix(text[:bytes.LastIndexByte(text, '\n')+1], crlf) {
		return crlf
	}
	return lf
}

// appendWithLineEnds appends replacement with the line ends of the text that
// it replaces. A line that was there keeps its own; another takes that of the
// line in its position or, past those, of the line before it.
func appendWithLineEnds(out, replacement, replaced, ending []byte) []byte {
	var endings [][]byte
	positions := map[string][]int{}
	for line := range bytes.Lines(replaced) {
		if body, ok := cutLineEnd(line); ok {
			positions[string(body)] = append(positions[string(body)], len(endings))
			endings = append(endings, line[len(body):])
		}
	}
	position := 0
	for line := range bytes.Lines(replacement) {
		body, ok := cutLineEnd(line)
		if out = append(out, body...); !ok {
			break
		}
		if same := positions[string(body)]; len(same) > 0 {
			position, positions[string(body)] = same[0], same[1:]
		}
		if position < len(endings) {
			ending = endings[position]
		}
		out = append(out, ending...)
		position++
	}
	return out
}

func cutLineEnd(line []byte) (body []byte, ok bool) {
	if body, ok = bytes.CutSuffix(line, crlf); ok {
		return body, true
	}
	return bytes.CutSuffix(line, lf)
}

func (d document) severalMatches(matches []int) error {
	const named = 10
	var lines []string
	for _, match := range matches[:min(len(matches), named)] {
		lines = append(lines, strconv.Itoa(1+bytes.Count(d.text[:match], lf)))
	}
	if len(matches) > named {
		lines = append(lines, "…")
	}
	return tool.Errorf(tool.InvalidInput, "old_string matches %d times, at lines %s. Add lines around it to single one out, or set replace_all.",
		len(matches), strings.Join(lines, ", "))
}

// noMatch shows the place that was probably meant: where the longest line of
// old is, if white space is ignored.
func (d document) noMatch(old string) error {
	const mostShown = 4 << 10
	anchor, before, count := "", 0, 0
	for line := range strings.SplitSeq(old, "\n") {
		if squeezed := squeeze(line); len(squeezed) > len(anchor) {
			anchor, before = squeezed, count
		}
		count++
	}
	text := fileText(bytes.ReplaceAll(d.text, crlf, lf))
	found, closest := firstLine(text, func(line string) bool { return strings.Contains(squeeze(line), anchor) })
	if found == 0 || anchor == "" {
		return tool.Errorf(tool.InvalidInput, "old_string was not found in the file. Read the file and copy the text exactly, without the line numbers.")
	}
	var near strings.Builder
	first, number := max(1, found-before), 0
	for line := range strings.SplitSeq(text, "\n") {
		if number++; number >= first+count || near.Len() > mostShown {
			break
		} else if number >= first {
			near.WriteString(strconv.Itoa(number) + "\t" + line + "\n")
		}
	}
	if !norm.NFC.IsNormalString(closest) || strings.ContainsFunc(closest, isUnseen) {
		near.WriteString("Line " + strconv.Itoa(found) + " has characters that cannot be told apart by eye: " + strconv.QuoteToASCII(head(closest, mostShown)))
	}
	return tool.Errorf(tool.InvalidInput, "old_string was not found in the file. Check its white space and wording against the closest text:\n%s", shorten(near.String(), mostShown))
}

// firstLine returns the first line that fits and its number, or 0.
func firstLine(text string, fits func(string) bool) (number int, line string) {
	for line := range strings.SplitSeq(text, "\n") {
		if number++; fits(line) {
			return number, line
		}
	}
	return 0, ""
}

// squeeze leaves what a reader sees of a line, without its spaces.
func squeeze(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || isUnseen(r) {
			return -1
		}
		return r
	}, norm.NFC.String(line))
}

// isUnseen reports whether a character looks like a plain space or like nothing.
func isUnseen(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.Z, unicode.Cf) }

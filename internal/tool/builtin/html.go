package builtin

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"keel/internal/tool"
)

var (
	unseenElements = strings.Fields("script style noscript template svg iframe")
	lineElements   = strings.Fields("br div li dt dd tr")
	blockElements  = strings.Fields("title p h1 h2 h3 h4 h5 h6 pre ul ol dl table blockquote section article header footer nav hr")
)

// htmlText keeps a page's words, with its headings, lists, links and code marked
// as in Markdown. It reads tokens and builds no tree, so nesting costs nothing.
// Each link costs as much as base is long, so it stops when ctx ends.
func htmlText(ctx context.Context, page []byte, base *url.URL) []byte {
	w := textWriter{base: base}
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for ctx.Err() == nil && tokens.Next() != html.ErrorToken && len(w.out) < tool.MaxKeptOutput {
		switch token := tokens.Token(); {
		case slices.Contains(unseenElements, token.Data) && token.Type == html.StartTagToken:
			w.unseen++
		case slices.Contains(unseenElements, token.Data) && token.Type == html.EndTagToken:
			w.unseen = max(w.unseen-1, 0)
		case w.unseen > 0:
		case token.Type == html.TextToken:
			w.text(token.Data)
		case token.Type == html.EndTagToken:
			w.close(token.Data)
		case token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken:
			w.open(token)
		}
	}
	return bytes.TrimSpace(w.out)
}

type textWriter struct {
	base         *url.URL
	out          []byte
	unseen       int
	preformatted bool
	link         string // of the open <a>
}

func (w *textWriter) text(text string) {
	if w.preformatted {
		w.write(text)
		return
	}
	for _, r := range text {
		if !unicode.IsSpace(r) {
			w.out = utf8.AppendRune(w.out, r)
		} else if n := len(w.out); n > 0 && w.out[n-1] != ' ' && w.out[n-1] != '\n' {
			w.write(" ")
		}
	}
}

func (w *textWriter) open(token html.Token) {
	w.separate(token.Data)
	switch name := token.Data; name {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.write(strings.Repeat("#", int(name[1]-'0')) + " ")
	case "li":
		w.write("- ")
	case "td", "th":
		w.text(" | ")
	case "pre":
		w.write("```\n")
		w.preformatted = true
	case "img":
		w.text(attribute(token, "alt"))
	case "a":
		href := attribute(token, "href")
		if target, err := w.base.Parse(href); err == nil && href != "" && href[0] != '#' && !w.preformatted && strings.HasPrefix(target.Scheme, "http") {
			w.link = target.Redacted()
			w.write("[")
		}
	}
}

func (w *textWriter) close(name string) {
	switch {
	case name == "a" && w.link != "":
		w.write("](" + w.link + ")")
		w.link = ""
	case name == "pre":
		w.endLines("\n")
		w.write("```")
		w.preformatted = false
	}
	w.separate(name)
}

func (w *textWriter) separate(name string) {
	if slices.Contains(blockElements, name) {
		w.endLines("\n\n")
	} else if slices.Contains(lineElements, name) {
		w.endLines("\n")
	}
}

func (w *textWriter) endLines(ending string) {
	for w.out = bytes.TrimRight(w.out, " "); !bytes.HasSuffix(w.out, []byte(ending)); {
		w.write("\n")
	}
}

func (w *textWriter) write(text string) { w.out = append(w.out, text...) }

func attribute(token html.Token, name string) string {
	if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return strings.TrimSpace(token.Attr[i].Val)
	}
	return ""
}

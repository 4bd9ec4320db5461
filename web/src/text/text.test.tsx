import { Lexer } from "marked";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { GrowingLexer } from "./blocks.ts";
import { reveal } from "./hidden.ts";
import { highlight } from "./highlight.ts";
import { Markdown } from "./Markdown.tsx";

test.each([
  ["a script", "<script>alert(1)</script>"],
  ["an inline tag", "see <img src=x onerror=alert(1)> here"],
  ["an image", "![secret](https://example.com/leak.png)"],
  ["a script link", "[go](javascript:alert(1))"],
  ["a link into Keel", "[go](/api/v1/auth/logout) [go](//example.com)"],
])("%s in Markdown cannot run or make a request", (_, text) => {
  const html = renderToStaticMarkup(<Markdown text={text} />);
  expect(html).toContain('class="markdown"');
  expect(html).not.toMatch(/<script|<img|href="(?!https:)/);
});

test("a text lexed as it grows gives the same blocks as the whole text, at every length", () => {
  const text =
    "Title\n===\n\nA [later] paragraph\nof two lines.\n\n1. one\n\n2. two\n\n   more\n\n```go\nfunc f() {\n\n\n}\n```\n\n" +
    "| a | b |\n| - | - |\n| 1 | 2 |\n\n> quoted\n> twice\r\n\r\n- [x] done\n- open\n\n---\n\nThe *end*.\n\n[later]: https://example.com\n\n" +
    "> [quoted]: https://example.org\n\nOne\n\nTwo\n\n[later]: https://example.net\n\nBoth [later] and [quoted].\n";
  const lexer = new GrowingLexer();
  for (let length = 0; length <= text.length; length++) {
    expect(lexer.lex(text.slice(0, length))).toEqual([...Lexer.lex(text.slice(0, length))]);
  }
  expect(lexer.lex("Another answer")).toEqual([...Lexer.lex("Another answer")]);
});

test("a late link definition reaches a long text a part at a time, from its end", () => {
  const body = "A claim that has a [source].\n\n".repeat(500);
  const text = `${body}[source]: https://example.com\n`;
  const whole = [...Lexer.lex(text)];
  const lexer = new GrowingLexer();
  lexer.lex(body);
  let blocks = lexer.lex(text);
  expect(blocks.slice(-20)).toEqual(whole.slice(-20));
  expect(blocks[0]).not.toEqual(whole[0]);
  while (lexer.behind) blocks = lexer.lex(text);
  expect(blocks).toEqual(whole);
});

test.each([
  ["rm \u202etxt.sh", "rm [U+202E]txt.sh"],
  ["a\u200bb\u00a0c\u3164", "a[U+200B]b[U+00A0]c[U+3164]"],
  ["ls\r\x1b[2K\n", "ls[\\r][\\e][2K[\\n]"],
  ["tag\u{e0041}", "tag[U+E0041]"],
  ["café 日本 🚢", "café 日本 🚢"],
])("hidden characters in %j get a name", (text, shown) => {
  const pieces = reveal(text).map((piece) => (piece.mark ? `[${piece.text}]` : piece.text));
  expect(pieces.join("")).toBe(shown);
});

test("code that is highlighted in parts keeps its text, and a comment goes on into the next part", () => {
  const parts = ["func a() {} /* one\n", "two */ return\n"];
  const runs = highlight(parts, "go");
  expect(runs.map((part) => part.map(([text]) => text).join(""))).toEqual(parts);
  expect(runs[0]?.[0]).toEqual(["func", "hljs-function", "hljs-keyword"]);
  expect(runs[1]?.[0]).toEqual(["two */", "hljs-comment"]);
  expect(highlight(parts, "no such language")).toEqual([]);
});

test("code too dense to lay out in one task stays plain", () => {
  const minified = "let a=1;".repeat(1000);
  expect(highlight([minified], "js")).toEqual([[[minified]]]);
});

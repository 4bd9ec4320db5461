import { test } from "vitest";
import { sharedInstall } from "./install.ts";
import { call, script } from "./servers.ts";
import { load, trace } from "./tracing.ts";

// These print figures and assert none. Run them with `npm run bench`, on an idle machine.

const install = sharedInstall();
const lastWords = "That is all.";

/** An opening, the nth part of the body, and a closing. Parts differ, since a browser caches the shapes of words. */
const shapes: Record<string, [string, (n: number) => string, string?]> = {
  "mixed Markdown": [
    "",
    (n) =>
      `## Section ${n}\n\nSome **bold** words, some \`code\`, and a [link](https://example.com) in a sentence of ordinary length.\n\n` +
      "- The first point, which says a little.\n- The second point, which says more.\n\n" +
      `\`\`\`go\nfunc greet${n}(name string) string {\n\treturn fmt.Sprintf("Hello, %s", name)\n}\n\`\`\`\n\n`,
  ],
  "a code block": ["```go\n", (n) => `fmt.Println("Line ${n} of a generated file", index) // and its comment\n`, "```"],
  "code blocks of 15 KB": [
    "```go\n",
    (n) => `if n := count(${n}, "a"); n > 0 { return n }\n${n % 350 ? "" : "```\n\n```go\n"}`,
    "```",
  ],
  "a list": ["", (n) => `- Point ${n}, with **bold** words and \`code\`, in a list that does not end.\n`],
  "a nested list": ["1. Everything\n", (n) => `   - Point ${n}, with **bold** words and \`code\`, under one item.\n`],
  "a table": [
    "| File | Lines | State | Note |\n| - | -: | - | - |\n",
    (n) => `| \`src/file${n}.go\` | ${n * 7} | **changed** | A few words${".".repeat(n / 40)} |\n`,
  ],
  "a paragraph": ["", (n) => `Sentence ${n} has **bold** words and \`code\`, and no line ever ends. `],
  "a quotation": ["", (n) => `> Paragraph ${n} has **bold** words and \`code\` in it.\n>\n`],
  "cited prose": [
    "",
    (n) => `Claim ${n} has **bold** words, and is of the length that a sentence often has [${n % 20}].\n\n`,
    Array.from({ length: 20 }, (_, n) => `[${n}]: https://example.com/${n}`).join("\n"),
  ],
  Japanese: ["", (n) => `第${n}の文は、設定を**読み込んで**から接続を確認します。${n % 8 ? "" : "\n\n"}`],
};

const deliveries: Record<string, (text: string) => object> = {
  paced: (text) => ({ text: text.match(/.{1,25}/gsu), paceMs: 2 }),
  "in one delta": (text) => ({ text: [text] }),
};

/** Runs in the page. Playwright's own waits would add their script and its walks of the page to the main thread. */
async function untilAnswerEnds(words: string) {
  const lastBlocks = () => [...document.querySelectorAll("[aria-busy=false] .blocks:last-child > :last-child")];
  while (lastBlocks().at(-1)?.textContent !== words) await new Promise((resolve) => setTimeout(resolve, 200));
}

async function measure(name: string, ...steps: object[]) {
  const { page, sessionId } = await install.openSession();
  await page.waitForLoadState("networkidle");
  const { longest, longestCpu } = await trace(page, async () => {
    await install.keel.api.call("turn.send", { sessionId, text: script("Write.", ...steps) });
    await page.evaluate(untilAnswerEnds, lastWords);
    // Colours and late links follow the text.
    await page.waitForTimeout(1500);
  });
  console.log(`Longest task for ${name}: ${longest} ms (processor ${longestCpu} ms) ${load()}`);
}

for (const [shape, [opening, part, closing = ""]] of Object.entries(shapes)) {
  let body = opening;
  for (let n = 1; Buffer.byteLength(body) < 50_000; n++) body += part(n);
  for (const [delivery, step] of Object.entries(deliveries)) {
    const name = `50 KB of ${shape}, ${delivery}`;
    test(name, () => measure(name, step(`${body}${closing}\n\n${lastWords}`)));
  }
}

test("a turn of 1,000 steps", ({ task }) => {
  const steps = Array.from({ length: 999 }, (_, n) => call("Read", { path: "main.go" }, `Step ${n}.`));
  return measure(task.name, ...steps, { text: lastWords });
});

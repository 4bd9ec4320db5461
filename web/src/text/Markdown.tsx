import type { MarkedToken, Token, Tokens } from "marked";
import { memo, type ReactNode, useEffect, useReducer, useState } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { renderAfterFrame } from "~/ui/frames.ts";
import { Scroller } from "~/ui/Scroller.tsx";
import { GrowingLexer } from "./blocks.ts";
import { CodeBlock } from "./CodeBlock.tsx";
import { usePaced } from "./usePaced.ts";
import { Visible } from "./Visible.tsx";

/**
 * Renders a model's Markdown as React elements, never through HTML. Tags stay text, and an image becomes a link,
 * so nothing that a model writes can run or make a request. Text nested too deeply to lex is shown as it is.
 */
export function Markdown({ text, arriving }: { text: string; arriving?: boolean }) {
  const shown = usePaced(text, arriving);
  return (
    <ErrorBoundary fallback={<p className="whitespace-pre-wrap">{text}</p>}>
      <Blocks text={shown} />
    </ErrorBoundary>
  );
}

const Blocks = memo(({ text }: { text: string }) => {
  const [lexer] = useState(() => new GrowingLexer());
  const [, lexAgain] = useReducer((count) => count + 1, 0);
  useEffect(() => void (lexer.behind && renderAfterFrame(() => lexAgain())));
  return <div className="markdown">{flow(lexer.lex(text))}</div>;
});

/** Blocks are set in groups, so that React and the browser pass over the many that have not changed. */
const blocksPerGroup = 24;

function flow(tokens: Token[]): ReactNode {
  const blocks = tokens.filter(({ type }) => type !== "space" && type !== "def");
  return Array.from({ length: Math.ceil(blocks.length / blocksPerGroup) }, (_, group) => (
    <Group key={group} blocks={blocks.slice(group * blocksPerGroup, (group + 1) * blocksPerGroup)} />
  ));
}

const Group = memo(
  ({ blocks }: { blocks: Token[] }) => <div className="blocks">{nodes(blocks)}</div>,
  ({ blocks: a }, { blocks: b }) => a.length === b.length && a.every((block, index) => rendersAlike(block, b[index])),
);

const nodes = (tokens: Token[] = []) => tokens.map((token, index) => <Node key={index} token={token as MarkedToken} />);

const Node = memo(
  ({ token }: { token: MarkedToken }) => render(token),
  ({ token: a }, { token: b }) => rendersAlike(a, b),
);

/** The same source renders the same, unless it may hold a link whose definition has changed. */
const rendersAlike = (a: Token, b?: Token) =>
  a === b || (a.raw === b?.raw && a.type === b.type && isLoose(a) === isLoose(b) && !a.raw.includes("["));

const isLoose = (token: Token) => token.type === "list_item" && token.loose;

function render(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p dir="auto">{nodes(token.tokens)}</p>;
    case "heading": {
      const Heading = `h${Math.min(token.depth + 1, 6)}` as "h2";
      return <Heading>{nodes(token.tokens)}</Heading>;
    }
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "blockquote":
      return <blockquote>{flow(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{nodes(token.items)}</ol> : <ul>{nodes(token.items)}</ul>;
    case "list_item":
      return <li>{nodes(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" aria-label="Done" className="mr-1.5" checked={token.checked} disabled />;
    case "table":
      return <Table table={token} />;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{nodes(token.tokens)}</token.type>;
    case "codespan":
      return (
        <code>
          <Visible text={token.text} />
        </code>
      );
    case "link":
      return <Anchor href={token.href}>{nodes(token.tokens)}</Anchor>;
    case "image":
      return <Anchor href={token.href}>Image: {token.text || token.href}</Anchor>;
    case "text":
      return token.tokens ? nodes(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="whitespace-pre-wrap">{token.text}</p> : token.text;
  }
}

/** Only a lone entity ever reaches the parser, and only its text comes back. */
const decodeEntities = (text: string) =>
  text.replace(/&#?\w+;/g, (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ");

function Anchor({ href, children }: { href: string; children: ReactNode }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a className="link" href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** One wider cell lays out its whole table again, so a long table is set in parts, each under the header. */
const rowsPerPart = 100;

function Table({ table: { header, rows } }: { table: Tokens.Table }) {
  return Array.from({ length: Math.ceil(rows.length / rowsPerPart) || 1 }, (_, part) => (
    <Scroller key={part}>
      <table>
        <thead>
          <TableRow cells={header} />
        </thead>
        <tbody>
          {rows.slice(part * rowsPerPart, (part + 1) * rowsPerPart).map((cells, index) => (
            <TableRow key={index} cells={cells} />
          ))}
        </tbody>
      </table>
    </Scroller>
  ));
}

const TableRow = memo(
  ({ cells }: { cells: Tokens.TableCell[] }) => (
    <tr>
      {cells.map(({ header, align, tokens }, index) => {
        const Cell = header ? "th" : "td";
        return (
          <Cell key={index} style={{ textAlign: align ?? "start" }}>
            {nodes(tokens)}
          </Cell>
        );
      })}
    </tr>
  ),
  ({ cells: a }, { cells: b }) => a.length === b.length && a.every((cell, index) => isSameCell(cell, b[index])),
);

/** The lexer keeps the tokens of a cell that has not changed. */
const isSameCell = (a: Tokens.TableCell, b?: Tokens.TableCell) => a.tokens[0] === b?.tokens[0] && a.align === b?.align;

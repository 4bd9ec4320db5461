import { flushSync } from "react-dom";

/** Runs `work` in a task of its own, once the next frame has been laid out and painted. */
export const afterFrame = (work: () => void) => requestAnimationFrame(() => setTimeout(work));

/** Also renders what `update` changes at once. Left to React, that could fall into the task of the next frame. */
export const renderAfterFrame = (update: () => void) => afterFrame(() => flushSync(update));

const waiting = new Set<{ share: number; update(): void }>();
let serving = false;

/** Queues an update that takes this share of a frame behind those that wait. Returns a function that withdraws it. */
export function inTurn(share: number, update: () => void): () => void {
  const entry = { share, update };
  waiting.add(entry);
  if (!serving) renderAfterFrame(serve);
  serving = true;
  return () => waiting.delete(entry);
}

function serve() {
  let used = 0;
  for (const entry of waiting) {
    if (used > 0 && used + entry.share > 1) break;
    used += entry.share;
    waiting.delete(entry);
    entry.update();
  }
  serving = waiting.size > 0;
  if (serving) renderAfterFrame(serve);
}

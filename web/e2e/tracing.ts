import { loadavg } from "node:os";
import type { Page } from "playwright-core";

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  dur?: number;
  tdur?: number;
  args: { name?: string };
}

/** The longest task of a page's main thread while `work` runs, in ms by the clock and of processor time. */
export async function trace(page: Page, work: () => Promise<unknown>) {
  const browser = page.context().browser();
  await browser?.startTracing(page, { categories: ["disabled-by-default-devtools.timeline"] });
  await work();
  const events: TraceEvent[] = JSON.parse(String(await browser?.stopTracing())).traceEvents;
  const mains = new Set(
    events.filter(({ args }) => args?.name === "CrRendererMain").map(({ pid, tid }) => `${pid} ${tid}`),
  );
  const tasks = events.filter(({ name, pid, tid }) => name === "RunTask" && mains.has(`${pid} ${tid}`));
  const longest = (field: "dur" | "tdur") =>
    Math.round(tasks.reduce((most, task) => Math.max(most, task[field] ?? 0), 0) / 1000);
  return { longest: longest("dur"), longestCpu: longest("tdur") };
}

export const load = () => `at load ${loadavg()[0]?.toFixed(1)}`;

/** A script for the page that goes to a path as a link does, and returns the time until `drawn`. */
export const timeLink = (path: string, drawn: string) => `(async () => {
  const start = performance.now();
  history.pushState(null, "", ${JSON.stringify(path)});
  return await ${drawn} - start;
})()`;

const runs = 7;

/** Prints the median and the highest of each figure that `measure` returns, over several runs, each after `prepare`. */
export async function report(
  name: string,
  prepare: () => Promise<unknown>,
  measure: () => Promise<Record<string, number>>,
) {
  const samples = new Map<string, number[]>();
  for (let run = 0; run < runs; run++) {
    await prepare();
    for (const [figure, ms] of Object.entries(await measure()))
      samples.set(
        figure,
        [...(samples.get(figure) ?? []), Math.round(ms)].sort((a, b) => a - b),
      );
  }
  const figures = [...samples].map(([figure, all]) => `${figure} ${all[runs >> 1]} ms (at most ${all.at(-1)})`);
  console.log(`${name}: ${figures.join(", ")} ${load()}`);
}

import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";

/** A stretch of code, and the classes of the spans around it, outermost first. */
export type Run = [text: string, ...classes: string[]];

/** A part with more runs, such as minified code, would stall the page, and stays plain. */
const maxRuns = 1000;

const lowlight = createLowlight(common);

function runsOf(nodes: RootContent[], classes: string[] = []): Run[] {
  return nodes.flatMap((node): Run[] => {
    if (node.type === "text") return [[node.value, ...classes]];
    if (node.type !== "element") return [];
    return runsOf(node.children, [...classes, [node.properties.className].flat().join(" ")]);
  });
}

/** Highlights the parts of some code as a whole, and returns the runs of each. A comment may span several. */
export function highlight(parts: string[], language: string): Run[][] {
  if (!lowlight.registered(language)) return [];
  const waiting = runsOf(lowlight.highlight(language, parts.join("")).children).reverse();
  return parts.map((part) => {
    const runs: Run[] = [];
    for (let room = part.length; room > 0; ) {
      const [text, ...classes] = waiting.pop() ?? [part.slice(-room)];
      runs.push([text.slice(0, room), ...classes]);
      if (text.length > room) waiting.push([text.slice(room), ...classes]);
      room -= text.length;
    }
    return runs.length > maxRuns ? [[part]] : runs;
  });
}

import { useEffect, useState } from "react";
import { reveal } from "./hidden.ts";

const maxHighlighted = 16_000;
const settleMs = 80;

let worker: Worker | undefined;

function highlight(parts: string[], language: string): Promise<string[]> {
  worker ??= new Worker(new URL("./highlight.worker.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ parts, language }, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      resolve(data);
    };
  });
}

/** Highlights code off the main thread whenever it stops growing. Returns each part's runs as JSON, which is cheap to compare. */
export function useColours(parts: string[], language: string): string[] {
  const [colours, setColours] = useState<string[]>([]);
  useEffect(() => {
    const timer = setTimeout(() => {
      const code = parts.join("");
      if (!language || code.length > maxHighlighted || reveal(code, "\n\t").some((piece) => piece.mark)) return;
      void highlight(parts, language.toLowerCase()).then(setColours);
    }, settleMs);
    return () => clearTimeout(timer);
  }, [parts, language]);
  return colours;
}

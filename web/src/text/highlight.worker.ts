import { highlight } from "./highlight.ts";

self.onmessage = ({ data: { parts, language }, ports: [reply] }: MessageEvent<{ parts: string[]; language: string }>) =>
  reply?.postMessage(highlight(parts, language).map((runs) => JSON.stringify(runs)));

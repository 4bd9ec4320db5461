import { useEffect, useEffectEvent, useState } from "react";
import { renderAfterFrame } from "~/ui/frames.ts";

/** As much Markdown as a frame can take, in UTF-16 units. At 60 frames a second, that is 7,000 tokens a second. */
const unitsPerFrame = 500;

/** Returns the start of a growing text, and catches up with a burst over several frames. */
export function usePaced(text: string, fromStart = false): string {
  const [length, setLength] = useState(fromStart ? 0 : text.length);
  const catchUp = useEffectEvent(() => setLength(advance(text, length)));
  const stuckAt = length === text.length ? undefined : length;
  useEffect(() => void (stuckAt === undefined || renderAfterFrame(catchUp)), [stuckAt]);
  return text.slice(0, length);
}

function advance(text: string, from: number): number {
  const end = Math.min(text.length, from + unitsPerFrame);
  const splitsPair = (text.codePointAt(end - 1) ?? 0) > 0xffff;
  return splitsPair ? end + 1 : end;
}

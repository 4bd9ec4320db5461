import { useEffect, useState } from "react";
import { Floating } from "./Floating.tsx";

const hoverDelayMs = 600;
/** For this long after one tooltip, the next needs no wait. */
const warmMs = 400;

const ownerOf = ({ target }: Event) => (target instanceof Element ? target.closest("[data-tooltip]") : null);

/** Shows the `aria-label` of whatever has `data-tooltip`. A tooltip for each button would cost more than the rows that hold them. */
export function Tooltips() {
  const owner = usePointedAt();
  if (!owner) return null;
  return (
    <Floating anchor={owner} aria-hidden className="pointer-events-none z-50 data-anchor-hidden:hidden">
      <p className="popup px-2 py-1 text-sm">{owner.getAttribute("aria-label")}</p>
    </Floating>
  );
}

/** The owner of a tooltip that the mouse rests on or the keyboard has reached, until the person does something else. */
function usePointedAt(): Element | null {
  const [shown, setShown] = useState<Element | null>(null);
  useEffect(() => {
    let hovered: Element | null = null;
    let timer: number | undefined;
    let warmUntil = 0;
    const show = (owner: Element | null) => {
      clearTimeout(timer);
      warmUntil = owner ? Infinity : Math.min(warmUntil, performance.now() + warmMs);
      setShown(owner);
    };
    const hover = (owner: Element | null) => {
      if (owner === hovered) return;
      hovered = owner;
      show(null);
      if (owner) timer = window.setTimeout(() => show(owner), performance.now() < warmUntil ? 0 : hoverDelayMs);
    };
    const listening = new AbortController();
    const on = <Type extends keyof DocumentEventMap>(type: Type, listener: (event: DocumentEventMap[Type]) => void) =>
      document.addEventListener(type, listener, { capture: true, signal: listening.signal });
    on("pointerover", (event) => hover(event.pointerType === "touch" ? null : ownerOf(event)));
    on("pointerout", ({ relatedTarget }) => relatedTarget || hover(null));
    on("focusin", (event) => show(ownerOf(event)?.matches(":focus-visible") ? ownerOf(event) : null));
    for (const type of ["focusout", "pointerdown", "keydown"] as const) on(type, () => show(null));
    return () => {
      clearTimeout(timer);
      listening.abort();
    };
  }, []);
  return shown;
}

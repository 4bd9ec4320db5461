import type { Prompt } from "@keel/client";
import clsx from "clsx";
import { Link2, type LucideIcon } from "lucide-react";
import { type MouseEvent, type ReactNode, useId, useLayoutEffect, useState } from "react";
import { moment } from "~/data/format.ts";
import { promptPath } from "~/data/paths.ts";
import { useScope } from "~/session/context.ts";
import { CopyButton } from "~/ui/Button.tsx";

interface Props {
  prompt: Prompt;
  icon: LucideIcon;
  title: string;
  /** Set where the answer opens or runs nothing. */
  calm?: boolean;
  controls: ReactNode;
  children: ReactNode;
}

/** The card around every kind of waiting prompt. */
export function PromptFrame({ prompt, icon: Icon, title, calm, controls, children }: Props) {
  const { sessionId, readOnly } = useScope();
  const heading = useId();
  const justReplaced = useJustReplaced();
  return (
    <div className={clsx("py-2", justReplaced && "pointer-events-none")}>
      <section
        aria-labelledby={heading}
        className={clsx(
          "overflow-hidden rounded-xl border bg-raised shadow-card",
          calm ? "border-accent/40" : "border-warn/40",
        )}
        data-prompt={prompt.id}
      >
        <div className="flex flex-col gap-2.5 px-4 pt-2.5 pb-3.5">
          <div className="-mr-2 -mb-1.5 flex items-center gap-2">
            <Icon className={clsx("size-4!", calm ? "text-accent" : "text-warn")} />
            <h2 id={heading} className="min-w-0 flex-1 font-semibold text-body wrap-anywhere">
              {title}
            </h2>
            <CopyButton
              icon={Link2}
              label="Copy a link to this request"
              text={location.origin + promptPath(sessionId, prompt.id)}
            />
          </div>
          {children}
          <p className="text-faint text-sm">Waits until {moment(prompt.expiresAt)}, even if you close this page.</p>
        </div>
        {!readOnly && <div className="flex flex-col gap-2 border-t bg-sunken px-4 py-2.5">{controls}</div>}
      </section>
    </div>
  );
}

/** How long a card that has taken another's place ignores clicks. */
export const settleMs = 600;

let lastLeftAt = -Infinity;

/** True if another card has only just left, perhaps answered by someone else while a click was on its way to it. */
function useJustReplaced(): boolean {
  const [wary, setWary] = useState(false);
  useLayoutEffect(() => {
    const left = lastLeftAt + settleMs - performance.now();
    setWary(left > 0);
    const timer = setTimeout(() => setWary(false), left);
    return () => {
      clearTimeout(timer);
      lastLeftAt = performance.now();
    };
  }, []);
  return wary;
}

/** The second half of a double click would land on the next prompt, unread. */
export const firstClick = (act: () => void) => (click: MouseEvent) => {
  if (click.detail <= 1) act();
};

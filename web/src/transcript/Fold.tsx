import clsx from "clsx";
import { ChevronRight, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useRemembered } from "~/session/context.ts";

interface Props {
  id: string;
  icon: LucideIcon;
  label: string;
  /** What the step is about, such as a path. */
  subject?: ReactNode;
  /** Set if the details show the subject in full. */
  repeatsSubject?: boolean;
  /** Shown at the far end of the line. */
  outcome?: ReactNode;
  /** Whether it is open until the person says otherwise. */
  open?: boolean;
  /** Gives the details the whole width. */
  flush?: boolean;
  children: ReactNode;
}

/** One line for a step of the agent, which unfolds into its details. */
export function Fold({
  id,
  icon: Icon,
  label,
  subject,
  repeatsSubject,
  outcome,
  open: suggested = false,
  flush,
  children,
}: Props) {
  const [open = suggested, setOpen] = useRemembered<boolean>(`fold:${id}`);
  return (
    <div className="py-px">
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className="group flex h-7 w-full items-center gap-2 rounded-md text-faint hover:text-ink pointer-coarse:h-9"
      >
        <Icon />
        <span className="shrink-0 font-medium text-soft group-hover:text-ink">{label}</span>
        {subject && !(open && repeatsSubject) && <code className="truncate text-sm">{subject}</code>}
        <ChevronRight className={clsx("size-3! transition-transform", open && "rotate-90")} />
        <span className="ml-auto flex shrink-0 items-center gap-2 pl-2 text-sm tabular-nums">{outcome}</span>
      </button>
      {open && (
        <div className={clsx("flex flex-col gap-2 pt-0.5 pb-2 empty:hidden", !flush && "sm:pl-5.5")}>{children}</div>
      )}
    </div>
  );
}

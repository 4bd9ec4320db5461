import type { ComponentProps, ReactNode } from "react";

/** A radio button or a checkbox, as a box with a line of explanation. */
export function Choice({ label, hint, ...props }: ComponentProps<"input"> & { label: ReactNode; hint?: ReactNode }) {
  return (
    <label className="flex gap-2.5 rounded-lg border border-edge/70 px-3 py-1.5 hover:bg-wash has-checked:border-accent/60 has-checked:bg-accent/5 pointer-coarse:py-2">
      <input type="radio" className="mt-0.75 size-3.5 shrink-0" {...props} />
      <span className="min-w-0 wrap-anywhere">
        {label}
        {hint && <span className="block text-faint text-sm">{hint}</span>}
      </span>
    </label>
  );
}

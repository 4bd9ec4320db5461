import { Switch as Base } from "@base-ui/react/switch";
import { useId } from "react";

export function Switch({ label, hint, ...props }: Base.Root.Props & { label: string; hint: string }) {
  const id = useId();
  return (
    <div className="flex items-center justify-between gap-6">
      <div>
        <p id={id} className="font-medium">
          {label}
        </p>
        <p id={`${id}-hint`} className="text-faint text-sm">
          {hint}
        </p>
      </div>
      <Base.Root
        aria-labelledby={id}
        aria-describedby={`${id}-hint`}
        className="relative flex h-5 w-8 shrink-0 rounded-full bg-faint/60 p-0.5 transition-colors after:absolute after:-inset-2 data-checked:bg-accent data-disabled:opacity-45"
        {...props}
      >
        <Base.Thumb className="size-4 rounded-full bg-surface shadow-card transition-transform data-checked:translate-x-3" />
      </Base.Root>
    </div>
  );
}

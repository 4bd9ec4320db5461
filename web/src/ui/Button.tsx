import clsx from "clsx";
import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { copy } from "./toast.ts";

const looks = {
  primary: "bg-accent text-on-accent hover:bg-accent/90",
  plain: "border border-edge bg-raised shadow-card hover:bg-sunken",
  quiet: "text-soft hover:bg-wash hover:text-ink aria-expanded:bg-wash aria-pressed:bg-wash aria-pressed:text-ink",
  danger: "border border-bad/40 text-bad hover:bg-bad/10",
};

const shape =
  "inline-flex h-7 items-center justify-center gap-1.5 whitespace-nowrap rounded-md font-medium transition-colors disabled:pointer-events-none disabled:opacity-45 pointer-coarse:h-9";

type Look = keyof typeof looks;
type Props = ComponentProps<"button"> & { look?: Look };

export const buttonStyle = (look: Look = "plain") => clsx(shape, "px-2.5", looks[look]);

export function Button({ look, className, ...props }: Props) {
  return <button type="button" className={clsx(buttonStyle(look), className)} {...props} />;
}

export function IconButton({
  icon: Icon,
  label,
  look = "quiet",
  className,
  ...props
}: Props & { icon: LucideIcon; label: string }) {
  const style = clsx(shape, "aspect-square shrink-0", looks[look], className);
  return (
    <button type="button" aria-label={label} data-tooltip className={style} {...props}>
      <Icon />
    </button>
  );
}

export function CopyButton({ text, label = "Copy", icon = Copy }: { text: string; label?: string; icon?: LucideIcon }) {
  const [copied, setCopied] = useState(false);
  const run = async () => {
    setCopied(await copy(text));
    setTimeout(() => setCopied(false), 1500);
  };
  return <IconButton icon={copied ? Check : icon} label={copied ? "Copied" : label} onClick={run} />;
}

import { Menu as Base } from "@base-ui/react/menu";
import { Check, ChevronDown, type LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Button } from "./Button.tsx";

const item =
  "flex cursor-default gap-2 rounded-md px-2 py-1.5 outline-none data-highlighted:bg-wash pointer-coarse:py-2.5";

export function Menu({ trigger, children }: { trigger: ReactElement; children: ReactNode }) {
  return (
    <Base.Root>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner sideOffset={6} align="start" collisionPadding={8}>
          <Base.Popup className="popup max-h-(--available-height) min-w-[max(12rem,var(--anchor-width))] max-w-[min(24rem,92vw)] overflow-y-auto p-1">
            {children}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}

type ItemProps = { icon: LucideIcon; children: ReactNode } & ({ onClick(): void } | { download: string });

export function MenuItem({ icon: Icon, children, ...action }: ItemProps) {
  const content = (
    <>
      <Icon className="mt-0.75 text-faint" />
      {children}
    </>
  );
  return "download" in action ? (
    <Base.LinkItem className={item} href={action.download} download closeOnClick>
      {content}
    </Base.LinkItem>
  ) : (
    <Base.Item className={item} onClick={action.onClick}>
      {content}
    </Base.Item>
  );
}

export const MenuSeparator = () => <Base.Separator className="-mx-1 my-1 border-t" />;

interface ChoicesProps<T> {
  value: T;
  options: { value: T; label: string; hint?: string }[];
  onChange(value: T): void;
}

export function MenuChoices<T extends string>({ value, options, onChange }: ChoicesProps<T>) {
  return (
    <Base.RadioGroup value={value} onValueChange={onChange}>
      {options.map((option) => (
        <Base.RadioItem key={option.value} value={option.value} className={item} closeOnClick>
          <span className="mt-0.75 size-3.5 shrink-0 text-accent">{option.value === value && <Check />}</span>
          <span className="min-w-0">
            {option.label}
            {option.hint && <span className="block text-faint text-sm wrap-anywhere">{option.hint}</span>}
          </span>
        </Base.RadioItem>
      ))}
    </Base.RadioGroup>
  );
}

/** The trigger of a menu or popover that shows its current value. */
export const chip = (Icon: LucideIcon, name: string, value: string) => (
  <Button look="quiet" aria-label={`${name}: ${value}`} className="min-w-0 px-2! font-normal!">
    <Icon className="max-sm:hidden" />
    <span className="truncate">{value}</span>
    <ChevronDown className="size-3! text-faint" />
  </Button>
);

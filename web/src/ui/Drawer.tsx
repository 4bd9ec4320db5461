import { Dialog } from "@base-ui/react/dialog";
import clsx from "clsx";
import type { ReactNode } from "react";

interface Props {
  label: string;
  side: "left" | "right";
  onClose(): void;
  children: ReactNode;
}

/** What a side column becomes on a narrow screen. */
export function Drawer({ label, side, onClose, children }: Props) {
  const place = side === "left" ? "left-0 w-72 border-r bg-canvas" : "right-0 w-96 border-l bg-surface";
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Backdrop className="fixed inset-0 bg-scrim" />
        <Dialog.Popup
          aria-label={label}
          className={clsx("fixed inset-y-0 max-w-[92vw] shadow-pop outline-none", place)}
        >
          {children}
        </Dialog.Popup>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

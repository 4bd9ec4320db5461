import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { Button, IconButton } from "./Button.tsx";

interface Props {
  title: string;
  description?: ReactNode;
  onClose(): void;
  children: ReactNode;
}

/** A modal that is open for as long as it is rendered. */
export function Dialog({ title, description, onClose, children }: Props) {
  return (
    <Base.Root open onOpenChange={onClose}>
      <Base.Portal>
        <Base.Backdrop forceRender className="fixed inset-0 bg-scrim" />
        <Base.Popup className="popup fixed inset-x-3 top-[8dvh] mx-auto flex max-h-[86dvh] max-w-lg flex-col overflow-hidden">
          <div className="px-5 pt-5 pb-3">
            <Base.Title className="pr-8 font-semibold text-lg wrap-break-word">{title}</Base.Title>
            {description && (
              <Base.Description className="mt-1 text-soft wrap-break-word">{description}</Base.Description>
            )}
          </div>
          <div className="dialog-body">{children}</div>
          <IconButton
            icon={X}
            label="Close"
            onClick={onClose}
            className="absolute top-4.5 right-3.5 pointer-coarse:top-3.5 pointer-coarse:right-2.5"
          />
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}

type ConfirmProps = Omit<Props, "children"> & { action: string; onConfirm(): void };

export function Confirm({ action, onConfirm, ...dialog }: ConfirmProps) {
  const confirm = () => {
    onConfirm();
    dialog.onClose();
  };
  return (
    <Dialog {...dialog}>
      <div className="flex justify-end gap-2">
        <Button onClick={dialog.onClose}>Cancel</Button>
        <Button look="danger" onClick={confirm}>
          {action}
        </Button>
      </div>
    </Dialog>
  );
}

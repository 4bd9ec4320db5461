import { Toast } from "@base-ui/react/toast";
import { X } from "lucide-react";
import { toasts } from "./toast.ts";

function ToastList() {
  return Toast.useToastManager().toasts.map((toast) => (
    <Toast.Root key={toast.id} toast={toast} className="popup flex items-start gap-3 p-3 data-limited:hidden">
      <Toast.Title className="min-w-0 flex-1 wrap-break-word first-letter:uppercase" />
      <Toast.Close aria-label="Dismiss" className="-m-2 p-2.75 text-faint hover:text-ink">
        <X />
      </Toast.Close>
    </Toast.Root>
  ));
}

export function Toasts() {
  return (
    <Toast.Provider toastManager={toasts} timeout={8000}>
      <Toast.Portal>
        <Toast.Viewport className="fixed z-50 flex flex-col gap-2 max-sm:inset-x-3 max-sm:top-1.5 sm:top-14 sm:right-4 sm:w-80">
          <ToastList />
        </Toast.Viewport>
      </Toast.Portal>
    </Toast.Provider>
  );
}

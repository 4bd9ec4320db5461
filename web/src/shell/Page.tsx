import clsx from "clsx";
import { PanelLeft } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { IconButton } from "~/ui/Button.tsx";
import { Banners } from "./Banners.tsx";
import { InboxCount } from "./InboxCount.tsx";

/** Opens the sidebar. Absent while the sidebar has a column of its own. */
export const OpenSidebar = createContext<(() => void) | undefined>(undefined);

interface Props {
  title: string;
  /** Shown before the title, as its parent. */
  within?: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** The frame of every screen: its title bar, the server-wide banners, and its content. */
export function Page({ title, within, actions, children }: Props) {
  const openSidebar = use(OpenSidebar);
  return (
    <div className="flex min-w-0 flex-1 flex-col">
      <title>{`${title} · Keel`}</title>
      <header className="flex h-11 shrink-0 items-center gap-1 border-b px-2">
        {openSidebar && (
          <div className="relative flex">
            <IconButton icon={PanelLeft} label="Open the sidebar" onClick={openSidebar} />
            <span className="pointer-events-none absolute -top-1 -right-1.5 flex scale-85 pointer-coarse:top-0 pointer-coarse:-right-0.5">
              <InboxCount />
            </span>
          </div>
        )}
        <div className="flex min-w-0 flex-1 gap-2 px-2">
          {within && (
            <>
              <span className="max-w-48 shrink-0 truncate text-faint max-sm:hidden">{within}</span>
              <span aria-hidden className="text-edge max-sm:hidden">
                /
              </span>
            </>
          )}
          <h1 className="truncate font-medium">{title}</h1>
        </div>
        {actions}
      </header>
      <Banners />
      {children}
    </div>
  );
}

/** A page whose content is one column that scrolls. */
export function ScrollingPage({ wide, children, ...page }: Props & { wide?: boolean }) {
  return (
    <Page {...page}>
      <div className="relative flex-1 overflow-y-auto [scrollbar-gutter:stable]">
        <div className={clsx("column flex min-h-full flex-col gap-5 py-6", wide && "max-w-5xl!")}>{children}</div>
      </div>
    </Page>
  );
}

import { useMediaQuery } from "@base-ui/react/unstable-use-media-query";
import { type ReactNode, useCallback, useEffect, useRef, useState } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { useLocation } from "wouter";
import { useMe } from "~/data/account.ts";
import { Drawer, Palette, Sidebar } from "./deferred.tsx";
import { Failure } from "./Failure.tsx";
import { useNotifications } from "./notifications.ts";
import { OpenSidebar, Page } from "./Page.tsx";
import { useShortcuts } from "./shortcuts.ts";

export function Shell({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const wide = useMediaQuery("(min-width: 48rem)", { noSsr: true });
  const [drawerOpen, setDrawerOpen] = useState(false);
  const closeDrawer = () => setDrawerOpen(false);
  const [paletteOpen, setPaletteOpen] = useState(false);
  const openPalette = useCallback(() => {
    setDrawerOpen(false);
    setPaletteOpen(true);
  }, []);
  useShortcuts(openPalette);
  useNotifications();
  useReloadOnUpgrade();
  return (
    <div className="flex h-full">
      <a href="#content" className="popup absolute top-2 left-2 z-10 px-3 py-1.5 not-focus:sr-only">
        Skip to the content
      </a>
      {wide && (
        <div className="w-64 shrink-0">
          <Sidebar onOpenPalette={openPalette} />
        </div>
      )}
      {!wide && drawerOpen && (
        <Drawer label="Sidebar" side="left" onClose={closeDrawer}>
          <Sidebar onNavigate={closeDrawer} onOpenPalette={openPalette} />
        </Drawer>
      )}
      <main
        id="content"
        className="flex min-w-0 flex-1 overflow-hidden bg-surface md:my-2 md:mr-2 md:rounded-lg md:border md:shadow-card"
      >
        <OpenSidebar value={wide ? undefined : () => setDrawerOpen(true)}>
          <ErrorBoundary resetKeys={[path]} FallbackComponent={Crashed}>
            {children}
          </ErrorBoundary>
        </OpenSidebar>
      </main>
      {paletteOpen && <Palette onClose={() => setPaletteOpen(false)} />}
    </div>
  );
}

/** A tab that outlives an upgrade of the server loads the UI that goes with it. */
function useReloadOnUpgrade() {
  const version = useMe()?.server.version;
  const loadedWith = useRef(version);
  useEffect(() => {
    loadedWith.current ??= version;
    if (version !== loadedWith.current) location.reload();
  }, [version]);
}

function Crashed({ error }: { error: unknown }) {
  return (
    <Page title="Error">
      <Failure error={error} />
    </Page>
  );
}

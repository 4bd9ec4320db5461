import { useMediaQuery } from "@base-ui/react/unstable-use-media-query";
import type { View } from "@keel/client";
import { Activity, FileDiff, Shield, SquareTerminal, X } from "lucide-react";
import { entries } from "~/data/labels.ts";
import { usePanel } from "~/session/context.ts";
import { Drawer } from "~/shell/deferred.tsx";
import { IconButton } from "~/ui/Button.tsx";
import { onDemand } from "~/ui/onDemand.tsx";
import { Scroller } from "~/ui/Scroller.tsx";

const PanelContent = onDemand(() => import("./PanelContent.tsx"));

export const panels = entries({
  changes: { icon: FileDiff, label: "Changes" },
  boundary: { icon: Shield, label: "Boundary" },
  commands: { icon: SquareTerminal, label: "Background commands" },
  runs: { icon: Activity, label: "Runs" },
});

/** On a phone the session's menu stands in for them, which leaves room for the title. */
export function PanelButtons() {
  const { panel, show } = usePanel();
  return panels.map(([name, { icon, label }]) => (
    <IconButton
      key={name}
      icon={icon}
      label={label}
      aria-pressed={panel === name}
      className="max-sm:hidden"
      onClick={() => show(panel === name ? undefined : name)}
    />
  ));
}

export function SidePanel({ view }: { view: View }) {
  const { panel, show } = usePanel();
  const wide = useMediaQuery("(min-width: 72rem)", { noSsr: true });
  const [name, open] = panels.find(([name]) => name === panel) ?? [];
  if (!name || !open) return null;
  const body = (
    <div className="flex h-full flex-col">
      <div className="flex h-11 shrink-0 items-center justify-between border-b pr-2 pl-4">
        <h2 className="font-medium">{open.label}</h2>
        <IconButton icon={X} label="Close the panel" onClick={() => show()} />
      </div>
      <Scroller className="flex flex-1 flex-col gap-5 p-4">
        <PanelContent name={name} view={view} />
      </Scroller>
    </div>
  );
  return wide ? (
    <aside
      aria-label={open.label}
      className={`shrink-0 border-l ${name === "changes" ? "w-[min(48%,52rem)]" : "w-88"}`}
    >
      {body}
    </aside>
  ) : (
    <Drawer label={open.label} side="right" onClose={() => show()}>
      {body}
    </Drawer>
  );
}

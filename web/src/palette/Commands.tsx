import { Autocomplete } from "@base-ui/react/autocomplete";
import { type LucideIcon, MessageSquareText, Search, Settings, SunMoon } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { useWorkspaces } from "~/data/account.ts";
import { sessionPath } from "~/data/paths.ts";
import { useSessionList } from "~/data/session-list.ts";
import { useSections } from "~/settings/sections.ts";
import { usePlaces } from "~/shell/places.ts";
import { useTheme } from "~/shell/theme.ts";

interface Command {
  id: string;
  label: string;
  icon: LucideIcon;
  /** Where it is. */
  hint?: string;
  keys?: string;
  run(): void;
}

const maxListed = 50;

const go = (path: string, label: string, icon: LucideIcon, hint?: string): Command => ({
  id: path,
  label,
  icon,
  hint,
  run: () => navigate(path),
});

function useCommands(typed: string): Command[] {
  const [, setTheme] = useTheme();
  const workspaces = new Map(useWorkspaces().map(({ id, name }) => [id, name]));
  const all = [
    ...usePlaces().map(({ href, label, icon, key }) => ({
      ...go(href, label, icon),
      keys: `G then ${key.toUpperCase()}`,
    })),
    ...useSessionList(false).sessions.map(({ id, title, workspaceId }) =>
      go(sessionPath(id), title || "New session", MessageSquareText, workspaces.get(workspaceId)),
    ),
    ...useSections().map(({ name, label }) => go(`/settings/${name}`, label, Settings, "Settings")),
    ...(["light", "dark", "system"] as const).map((theme) => ({
      id: theme,
      label: `Use the ${theme} theme`,
      icon: SunMoon,
      run: () => setTheme(theme),
    })),
  ];
  const wanted = typed.toLowerCase().split(/\s+/);
  const matches = all.filter(({ label }) => wanted.every((word) => label.toLowerCase().includes(word)));
  const search = go(`/search?${new URLSearchParams({ q: typed })}`, `Search all sessions for “${typed}”`, Search);
  return [...matches.slice(0, maxListed), ...(typed ? [search] : [])];
}

export default function Commands({ onClose }: { onClose(): void }) {
  const [typed, setTyped] = useState("");
  const commands = useCommands(typed.trim());
  return (
    <Autocomplete.Root
      open
      inline
      mode="none"
      autoHighlight="always"
      keepHighlight
      items={commands}
      itemToStringValue={({ label }) => label}
      value={typed}
      onValueChange={setTyped}
    >
      <Autocomplete.Input
        aria-label="Command"
        autoFocus
        placeholder="Go to a screen or a session, or search"
        className="h-12 w-full border-b px-4 text-body outline-none!"
      />
      <Autocomplete.List aria-label="Matches" className="max-h-[min(24rem,60dvh)] scroll-py-1.5 overflow-y-auto p-1.5">
        {(command: Command) => (
          <Autocomplete.Item
            key={command.id}
            value={command}
            className="flex cursor-default items-center gap-2.5 rounded-md px-2.5 py-2 data-highlighted:bg-wash pointer-coarse:py-2.5"
            onClick={() => {
              onClose();
              command.run();
            }}
          >
            <command.icon className="text-faint" />
            <span className="flex-1 truncate">{command.label}</span>
            <span className="max-w-32 truncate text-faint text-sm">{command.hint}</span>
            {command.keys && <kbd className="font-sans text-faint text-sm pointer-coarse:hidden">{command.keys}</kbd>}
          </Autocomplete.Item>
        )}
      </Autocomplete.List>
    </Autocomplete.Root>
  );
}

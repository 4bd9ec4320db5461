import { useMutation } from "@tanstack/react-query";
import { Archive, ChevronsUpDown, LogOut, UserRound } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useMe } from "~/data/account.ts";
import { post } from "~/data/server.ts";
import { Avatar } from "~/ui/Avatar.tsx";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Menu, MenuChoices, MenuItem, MenuSeparator } from "~/ui/Menu.tsx";
import { InboxCount } from "./InboxCount.tsx";
import { usePlaces } from "./places.ts";
import { SessionList } from "./SessionList.tsx";
import { paletteKeys } from "./shortcuts.ts";
import { useTheme } from "./theme.ts";

export function Sidebar({ onNavigate, onOpenPalette }: { onNavigate?: () => void; onOpenPalette(): void }) {
  const [path] = useLocation();
  const places = usePlaces();
  const [archived, setArchived] = useState(false);
  return (
    <nav aria-label="Main" className="flex h-full flex-col pt-2">
      <div className="flex h-11 shrink-0 items-center gap-2 pr-2 pl-4 font-semibold text-body">
        <img src="/icon.svg" alt="" className="size-5" />
        Keel
        <Button look="quiet" className="ml-auto font-normal! text-faint! text-sm" onClick={onOpenPalette}>
          Commands
          <kbd className="rounded border border-edge px-1 font-sans text-xs pointer-coarse:hidden">{paletteKeys}</kbd>
        </Button>
      </div>
      {places.map(({ href, label, icon: Icon }) => (
        <Link
          key={href}
          href={href}
          onClick={onNavigate}
          aria-current={`/${path.split("/")[1]}` === href ? "page" : undefined}
          className="mx-2 mb-px flex items-center gap-2.5 rounded-md px-2.5 py-1.5 font-medium text-soft hover:bg-wash aria-[current]:bg-wash aria-[current]:text-ink pointer-coarse:py-2.5"
        >
          <Icon />
          {label}
          {href === "/inbox" && <InboxCount />}
        </Link>
      ))}
      <div className="mt-3 flex items-center justify-between pr-2 pl-4.5">
        <h2 className="font-medium text-faint text-sm">{archived ? "Archived" : "Sessions"}</h2>
        <IconButton
          icon={Archive}
          label="Show archived sessions"
          aria-pressed={archived}
          onClick={() => setArchived(!archived)}
        />
      </div>
      <SessionList key={String(archived)} archived={archived} onNavigate={onNavigate} />
      <div className="mx-2 flex flex-col border-t py-2">
        <AccountMenu onNavigate={onNavigate} />
      </div>
    </nav>
  );
}

function AccountMenu({ onNavigate }: { onNavigate?: () => void }) {
  const [, navigate] = useLocation();
  const openAccount = () => {
    navigate("/settings/account");
    onNavigate?.();
  };
  const user = useMe()?.user;
  const name = user?.name || user?.email || "Account";
  const [theme, setTheme] = useTheme();
  const signOut = useMutation({ mutationFn: () => post("/auth/logout"), onSuccess: () => location.assign("/") });
  const trigger = (
    <Button look="quiet" className="h-9! justify-start! gap-2!">
      <Avatar name={name} />
      <span className="truncate">{name}</span>
      <ChevronsUpDown className="ml-auto text-faint" />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuChoices
        value={theme}
        onChange={(picked) => setTheme(picked)}
        options={[
          { value: "system", label: "Match the system" },
          { value: "light", label: "Light" },
          { value: "dark", label: "Dark" },
        ]}
      />
      <MenuSeparator />
      <MenuItem icon={UserRound} onClick={openAccount}>
        Your account
      </MenuItem>
      <MenuItem icon={LogOut} onClick={() => signOut.mutate()}>
        Sign out
      </MenuItem>
    </Menu>
  );
}

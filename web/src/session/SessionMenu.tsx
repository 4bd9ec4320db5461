import { useMediaQuery } from "@base-ui/react/unstable-use-media-query";
import type { Session } from "@keel/client";
import { Archive, ArchiveRestore, Ellipsis, Eraser, FileJson, FileText, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { exportUrl } from "~/data/paths.ts";
import { useAction } from "~/data/server.ts";
import { panels } from "~/panels/SidePanel.tsx";
import { IconButton } from "~/ui/Button.tsx";
import { Dialog } from "~/ui/Dialog.tsx";
import { Form, TextField } from "~/ui/Form.tsx";
import { Menu, MenuItem, MenuSeparator } from "~/ui/Menu.tsx";
import { usePanel, useScope } from "./context.ts";
import { useOpenDialog } from "./dialog-request.ts";

export function SessionMenu({ session, onErase }: { session: Session; onErase(): void }) {
  const { sessionId, watching, readOnly, delegated } = useScope();
  const [renaming, setRenaming] = useState(false);
  const onPhone = useMediaQuery("(width < 40rem)", { noSsr: true });
  const open = useOpenDialog();
  const update = useAction("session.update");
  return (
    <>
      <Menu trigger={<IconButton icon={Ellipsis} label="Session menu" />}>
        {onPhone && <PanelItems />}
        <MenuItem icon={FileText} download={exportUrl(sessionId, "markdown")}>
          Export as Markdown
        </MenuItem>
        <MenuItem icon={FileJson} download={exportUrl(sessionId, "jsonl")}>
          Export as JSON Lines
        </MenuItem>
        {!readOnly && (
          <MenuItem icon={Eraser} onClick={onErase}>
            Erase a message or a call
          </MenuItem>
        )}
        {!watching && !delegated && (
          <>
            <MenuSeparator />
            <MenuItem icon={Pencil} onClick={() => setRenaming(true)}>
              Rename
            </MenuItem>
            <MenuItem
              icon={session.archived ? ArchiveRestore : Archive}
              onClick={() => update.mutate({ sessionId, archived: !session.archived })}
            >
              {session.archived ? "Unarchive" : "Archive"}
            </MenuItem>
            <MenuItem icon={Trash2} onClick={() => open({ type: "delete" })}>
              Delete
            </MenuItem>
          </>
        )}
      </Menu>
      {renaming && <Rename session={session} onClose={() => setRenaming(false)} />}
    </>
  );
}

function PanelItems() {
  const { show } = usePanel();
  return (
    <>
      {panels.map(([name, { icon, label }]) => (
        <MenuItem key={name} icon={icon} onClick={() => show(name)}>
          {label}
        </MenuItem>
      ))}
      <MenuSeparator />
    </>
  );
}

function Rename({ session, onClose }: { session: Session; onClose(): void }) {
  const rename = useAction("session.update", { inline: true, onSuccess: onClose });
  return (
    <Dialog title="Rename the session" onClose={onClose}>
      <Form
        submit="Rename"
        action={rename}
        onSubmit={({ text }) => rename.mutate({ sessionId: session.id, title: text("title") })}
      >
        <TextField label="Title" name="title" required defaultValue={session.title} />
      </Form>
    </Dialog>
  );
}

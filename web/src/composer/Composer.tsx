import { type Attachment, newClientId, type TextAttachment } from "@keel/client";
import { useMutation, useMutationState } from "@tanstack/react-query";
import { ArrowUp, CornerDownRight, ListEnd } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import { useMe } from "~/data/account.ts";
import { useStatus } from "~/data/server.ts";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Problem } from "~/ui/Callout.tsx";
import { isEnter } from "~/ui/hooks.ts";
import { AttachButton, readAttachments, Thumbnails, type Upload } from "./Attachments.tsx";
import { draftKey, useDraft } from "./draft.ts";
import { type Folder, useMentions } from "./useMentions.tsx";

export interface Message {
  text: string;
  clientId: string;
  images?: Attachment[];
  files?: TextAttachment[];
  steer?: boolean;
}

interface Props {
  /** Whose draft it edits: a session's id, or "new". */
  place: string;
  placeholder: string;
  onSend(message: Message): Promise<unknown>;
  /** Set if `onSend` may be repeated with the same clientId. A send that a reload cut short is then finished. */
  repeatable?: boolean;
  /** Where @ finds file names. */
  folder?: Folder;
  /** Set during a run, when a message is queued or steers. */
  busy?: boolean;
  /** Shown before the send button. */
  actions?: ReactNode;
  /** The pickers beside the attach button. */
  children: ReactNode;
}

const touch = matchMedia("(pointer: coarse)");

export function Composer(props: Props) {
  const userId = useMe()?.user.id;
  return userId && <Editor key={userId} userId={userId} {...props} />;
}

function Editor(props: Props & { userId: string }) {
  const { userId, place, placeholder, onSend, repeatable, folder, busy, actions, children } = props;
  const key = draftKey(userId, place);
  const [draft, setDraft, clearDraft] = useDraft(key);
  const [uploads, setUploads] = useState<Upload[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);
  const mentions = useMentions(folder, field, draft.text, (text) => setDraft({ text }));
  const offline = useStatus() === "offline";
  const { mutate: send } = useMutation({
    mutationKey: [key],
    mutationFn: onSend,
    meta: { inline: true },
    // Another tab may have changed the draft meanwhile.
    onError: (_, { text, clientId }) => draft.text === text && setDraft({ text, clientId, failed: true }),
    onSuccess: (_, { text }) => draft.text === text && clearDraft(),
  });
  // A send outlives its composer when the person looks at another screen meanwhile.
  const latest = useMutationState({ filters: { mutationKey: [key] } }).at(-1);
  const sending = latest?.status === "pending";
  const ready = !sending && draft.text.trim() !== "";
  const steerable = busy && ready;

  const submit = (steer?: boolean) => {
    if (!ready) return;
    const message = { text: draft.text, clientId: draft.clientId ?? newClientId(), steer };
    // Attachments do not survive a reload, and their message must not go out without them.
    if (repeatable && uploads.length === 0) setDraft(message);
    const images = uploads.flatMap(({ pictureType, data }) => (pictureType ? [{ data }] : []));
    const files = uploads.flatMap(({ pictureType, name, data }) => (pictureType ? [] : [{ name, data }]));
    const keepLaterUploads = () => setUploads((held) => held.filter((upload) => !uploads.includes(upload)));
    send({ ...message, images, files }, { onSuccess: keepLaterUploads });
  };
  const finishSend = useEffectEvent(() => {
    const { text, clientId, steer, failed } = draft;
    if (clientId && !failed && !sending) send({ text, clientId, steer });
  });
  useEffect(() => finishSend(), []);

  const attach = async (files: FileList) => {
    const added = await readAttachments(files);
    setUploads((held) => [...held, ...added]);
  };
  const takeFiles = (event: SyntheticEvent, { files }: DataTransfer) => {
    if (files.length === 0) return;
    event.preventDefault();
    void attach(files);
  };

  return (
    <div className="flex flex-col gap-2">
      <Problem error={latest?.error} />
      {sending && offline && (
        <p role="status" className="px-1 text-faint text-sm">
          Sends when Keel is back
        </p>
      )}
      <div className="rounded-xl border border-edge bg-raised shadow-card transition-colors has-[textarea:focus]:border-accent/70">
        <Thumbnails uploads={uploads} onChange={setUploads} />
        {mentions.list}
        <textarea
          ref={field}
          {...mentions.fieldProps}
          // biome-ignore lint/a11y/noAutofocus: writing a message is what this screen is for
          autoFocus={!touch.matches}
          aria-label="Message"
          dir="auto"
          placeholder={placeholder}
          value={draft.text}
          readOnly={sending}
          className="field-sizing-content block max-h-[35dvh] min-h-14 w-full resize-none px-3.5 pt-3 text-body outline-none read-only:text-faint"
          onChange={(event) => setDraft({ text: event.target.value })}
          onPaste={(event) => event.clipboardData.types.includes("text/plain") || takeFiles(event, event.clipboardData)}
          onDrop={(event) => takeFiles(event, event.dataTransfer)}
          onKeyDown={(event) => {
            if (mentions.takesKey(event) || !isEnter(event) || touch.matches) return;
            event.preventDefault();
            submit(event.ctrlKey || event.metaKey);
          }}
        />
        <div className="flex items-center gap-0.5 p-2">
          <AttachButton onFiles={attach} />
          {/* A phone has no room for the pickers beside the choice between steering and queueing. */}
          <div className={steerable ? "contents max-sm:hidden" : "contents"}>{children}</div>
          <div className="ml-auto flex items-center gap-1.5">
            {actions}
            {steerable && (
              <Button title="Joins the run at its next step (Ctrl+Enter)" onClick={() => submit(true)}>
                <CornerDownRight />
                Steer
              </Button>
            )}
            <IconButton
              icon={busy ? ListEnd : ArrowUp}
              look="primary"
              label={busy ? "Queue for the next turn" : "Send"}
              disabled={!ready}
              onClick={() => submit()}
            />
          </div>
        </div>
      </div>
    </div>
  );
}

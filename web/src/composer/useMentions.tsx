import type { SessionRef, WorkspaceRef } from "@keel/client";
import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { FileText } from "lucide-react";
import { type KeyboardEvent, type RefObject, useId, useState } from "react";
import { flushSync } from "react-dom";
import { client } from "~/data/server.ts";
import { Floating } from "~/shell/deferred.tsx";
import { Visible } from "~/text/Visible.tsx";
import { isEnter } from "~/ui/hooks.ts";
import { mentionAt, mentionOf } from "./mention.ts";

/** Whose files a mention names. */
export type Folder = SessionRef | WorkspaceRef;

const limit = 8;

/** Completes the file name after an @ in a text field. */
export function useMentions(
  folder: Folder | undefined,
  field: RefObject<HTMLTextAreaElement | null>,
  text: string,
  setText: (text: string) => void,
) {
  const id = useId();
  const [caret, setCaret] = useState<number>();
  const [dismissed, setDismissed] = useState<string>();
  const [cursor, setCursor] = useState({ text, index: 0 });
  const mention = caret === undefined || dismissed === text ? undefined : mentionAt(text, caret);
  const params = folder && mention && { ...folder, query: mention.query, limit };
  const { data } = useQuery({
    queryKey: ["file.complete", params],
    queryFn: params
      ? () => client.call("sessionId" in params ? "file.complete" : "workspace.completeFile", params)
      : skipToken,
    placeholderData: keepPreviousData,
    staleTime: 1000,
  });
  const paths = (params && data?.paths) || [];
  const active = cursor.text === text && cursor.index < paths.length ? cursor.index : 0;

  const insert = (path = "") => {
    const head = text.slice(0, mention?.start) + mentionOf(path);
    flushSync(() => setText(head + text.slice(caret).replace(/^ /, "")));
    field.current?.setSelectionRange(head.length, head.length);
    setCaret(head.length);
  };

  /** Reports whether the list took the key. */
  const takesKey = (event: KeyboardEvent): boolean => {
    if (paths.length === 0 || event.nativeEvent.isComposing) return false;
    const step = { ArrowDown: 1, ArrowUp: paths.length - 1 }[event.key];
    if (step !== undefined) setCursor({ text, index: (active + step) % paths.length });
    else if (event.key === "Escape") setDismissed(text);
    else if (isEnter(event) || (event.key === "Tab" && !event.shiftKey)) insert(paths[active]);
    else return false;
    event.preventDefault();
    return true;
  };

  const list = paths.length > 0 && (
    <Floating anchor={() => field.current?.parentElement ?? null} align="start">
      <div id={id} role="listbox" aria-label="Files" className="popup w-(--anchor-width) p-1">
        {paths.map((path, index) => (
          // biome-ignore lint/a11y/useFocusableInteractive: the focus stays in the field, which names the active option
          <div
            key={path}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === active}
            className="flex cursor-default items-center gap-2 rounded-md px-2 py-1 hover:bg-wash aria-selected:bg-wash pointer-coarse:py-2"
            onMouseDown={(event) => {
              event.preventDefault();
              insert(path);
            }}
          >
            <FileText className="text-faint" />
            <code className="truncate text-sm">
              <Visible text={path} />
            </code>
          </div>
        ))}
      </div>
    </Floating>
  );
  const fieldProps = {
    "aria-controls": list ? id : undefined,
    "aria-activedescendant": list ? `${id}-${active}` : undefined,
    onSelect: () => setCaret(field.current?.selectionStart),
    onBlur: () => setCaret(undefined),
  };
  return { list, fieldProps, takesKey };
}

import type { WorkspaceEntry } from "@keel/client";
import { createContext, use, useState } from "react";
import { useSearchParams } from "wouter";

export interface SessionScope {
  sessionId: string;
  workspace?: WorkspaceEntry;
  /** Set for a viewer, and for all but admins in Bypass mode. */
  watching?: boolean;
  /** Set while watching, and in a damaged session. */
  readOnly: boolean;
  /** Set in a subagent's session. People answer its prompts, but only its parent gives it work. */
  delegated?: boolean;
  /** Set if this person may rewind the session now. */
  rewindable?: boolean;
  /** Set while the person picks something to erase. */
  erasing?: boolean;
  /** The session's seq when the page opened it. */
  openedAt?: number;
  /** What the person unfolded or typed. It outlives rows that scroll out of the virtual list. */
  memory: Map<string, unknown>;
}

export const SessionContext = createContext<SessionScope | undefined>(undefined);

export const useScope = () => use(SessionContext) as SessionScope;

/** State that a row finds again when it scrolls back into view. */
export function useRemembered<T>(key: string) {
  const { memory } = useScope();
  const [value, setValue] = useState(memory.get(key) as T | undefined);
  const remember = (next: T | undefined) => {
    memory.set(key, next);
    setValue(next);
  };
  return [value, remember] as const;
}

export type PanelName = "changes" | "boundary" | "commands" | "runs";

/** The open side panel, and the run or the turn's changes that it shows. Both are part of the URL. */
export function usePanel() {
  const [search, setSearch] = useSearchParams();
  const show = (panel?: PanelName, id?: string) =>
    setSearch(
      { ...(panel && { panel }), ...(id && { [panel === "changes" ? "turn" : "run"]: id }) },
      { replace: true },
    );
  return { panel: search.get("panel"), runId: search.get("run"), turnId: search.get("turn"), show };
}

import useLocalStorageState from "use-local-storage-state";

export interface Draft {
  text: string;
  /** Set once it was sent. Keel may have it, so the same text goes out again only under this id. */
  clientId?: string;
  steer?: boolean;
  /** Set if sending ended in an error, after which only the person sends it again. */
  failed?: boolean;
}

/** People share browsers, and none may find another's draft, or send it as their own. */
export const draftKey = (userId: string, place: string) => `keel.draft.${userId}.${place}`;

export function useDraft(key: string) {
  const [draft = { text: "" }, setDraft, { removeItem }] = useLocalStorageState<Draft>(key);
  return [draft, setDraft, removeItem] as const;
}

/** Has text wait in the composer of a session that is not open yet. */
export const seedDraft = (userId: string, sessionId: string, text: string) =>
  localStorage.setItem(draftKey(userId, sessionId), JSON.stringify({ text }));

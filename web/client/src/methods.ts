import type { Methods } from "./protocol.gen.ts";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];

const reads =
  /^ping$|\.(discover|get|list|watch|view|versions|inspect|search|offers|models|report|presence|find|changes|status|complete|completeFile)$/;

/** Reports whether sending a call twice has the same effect as sending it once. */
export function isRepeatable(method: Method, params: object): boolean {
  return reads.test(method) || (method === "turn.send" && "clientId" in params && Boolean(params.clientId));
}

/** Makes a `clientId`. Unlike `crypto.randomUUID`, it also works on a page served over plain HTTP. */
export function newClientId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

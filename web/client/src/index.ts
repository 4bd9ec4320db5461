export { type ClientOptions, KeelClient, type Status } from "./client.ts";
export { KeelError } from "./error.ts";
export type { Socket } from "./link.ts";
export { type Method, newClientId, type Params, type Result } from "./methods.ts";
export type * from "./protocol.gen.ts";
export { type SessionState, SessionStore } from "./session-store.ts";
export type { LiveText } from "./view.ts";

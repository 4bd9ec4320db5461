import { EventEmitter } from "node:events";
import { vi } from "vitest";

/** A stand-in for the part of Electron that the main process uses. It records what it is asked to do. */
export function fakeElectron(userData: string) {
  const windows: BrowserWindow[] = [];
  const notifications: Notification[] = [];

  class BrowserWindow extends EventEmitter {
    readonly handlers = new Map<string, (event: object, ...args: unknown[]) => unknown>();
    readonly webContents = Object.assign(new EventEmitter(), {
      ipc: { handle: this.handlers.set.bind(this.handlers) },
      setWindowOpenHandler: vi.fn(),
      downloadURL: vi.fn(),
    });
    readonly loadURL = vi.fn(async (_: string) => {});
    readonly loadFile = vi.fn();
    readonly show = vi.fn();
    readonly destroy = vi.fn(() => this.emit("closed"));

    constructor(readonly options: { webPreferences: { session: ReturnType<typeof fromPartition> } }) {
      super();
      windows.push(this);
    }
  }

  class Notification extends EventEmitter {
    readonly show = () => notifications.push(this);
    readonly close = vi.fn();

    constructor(readonly options: object) {
      super();
    }
  }

  function fromPartition(name: string) {
    let held: { name?: string; value?: string }[] = [];
    const cookies = Object.assign(new EventEmitter(), {
      get: async () => held,
      async set(cookie: object) {
        held = [cookie];
        cookies.emit("changed", {}, cookie);
      },
    });
    return { name, cookies, setPermissionCheckHandler: vi.fn(), setPermissionRequestHandler: vi.fn() };
  }

  return {
    windows,
    notifications,
    app: Object.assign(new EventEmitter(), {
      getPath: () => userData,
      requestSingleInstanceLock: () => true,
      whenReady: async () => {},
      enableSandbox: vi.fn(),
      setBadgeCount: vi.fn(),
    }),
    BrowserWindow,
    Notification,
    Menu: { buildFromTemplate: vi.fn(), setApplicationMenu: vi.fn() },
    dialog: { showOpenDialog: async () => ({ filePaths: ["/projects/shop"] }) },
    net: { fetch },
    session: { fromPartition },
    shell: { openExternal: vi.fn() },
    safeStorage: { isEncryptionAvailable: () => true, encryptString: Buffer.from, decryptString: String },
  };
}

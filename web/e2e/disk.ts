import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmdirSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Mounts a small file system until the test ends. Returns nothing to a user who may not mount. */
export function smallDisk() {
  const path = mkdtempSync(join(tmpdir(), "keel-"));
  onTestFinished(() => rmdirSync(path));
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=256m", "tmpfs", path]).status !== 0) return undefined;
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  const ballast = join(path, "ballast");
  return {
    path,
    /** Leaves 1 MiB, which is less than Keel asks for. */
    fill() {
      const { bavail, bsize } = statfsSync(path);
      execFileSync("fallocate", ["--length", String(bavail * bsize - 2 ** 20), ballast]);
    },
    free: () => rmSync(ballast),
  };
}

import type { Expansion, Host, Path } from "@keel/client";
import { X } from "lucide-react";
import { IconButton } from "~/ui/Button.tsx";
import { Input, Select } from "~/ui/Form.tsx";

interface Props {
  value: Expansion;
  onChange(value: Expansion): void;
  /** Set where an empty expansion would mean nothing. */
  keepOne?: boolean;
}

export function ExpansionEditor({ value, onChange, keepOne }: Props) {
  const { filesystem = [], network = [] } = value;
  const single = keepOne && filesystem.length + network.length === 1;
  return (
    <div className="flex flex-col gap-2">
      {filesystem.map((path, index) => {
        const set = (change: Partial<Path>) =>
          onChange({ network, filesystem: filesystem.with(index, { ...path, ...change }) });
        return (
          <div key={index} className="flex flex-wrap items-center gap-1.5">
            <Select
              aria-label="Access"
              className="field-sizing-content max-sm:grow"
              value={path.access}
              onChange={({ target }) => set({ access: target.value as Path["access"] })}
            >
              <option value="read">Read</option>
              <option value="write">Read and change</option>
            </Select>
            <Select
              aria-label="Scope"
              className="field-sizing-content max-sm:grow"
              value={path.scope}
              onChange={({ target }) => set({ scope: target.value as Path["scope"] })}
            >
              <option value="exact">just</option>
              <option value="subtree">everything in</option>
            </Select>
            <Input
              aria-label="Path"
              className="flex-1 basis-40 font-mono max-sm:basis-2/3"
              value={path.path}
              onChange={({ target }) => set({ path: target.value })}
            />
            <IconButton
              icon={X}
              label="Leave out"
              disabled={single}
              onClick={() => onChange({ network, filesystem: filesystem.toSpliced(index, 1) })}
            />
          </div>
        );
      })}
      {network.map((host, index) => {
        const set = (change: Partial<Host>) =>
          onChange({ filesystem, network: network.with(index, { ...host, ...change }) });
        return (
          <div key={index} className="flex items-center gap-1.5 text-soft">
            <Input
              aria-label="Host"
              className="flex-1 font-mono text-ink"
              value={host.host}
              onChange={({ target }) => set({ host: target.value })}
            />
            port{" "}
            <Input
              aria-label="Port"
              type="number"
              min={1}
              max={65535}
              className="w-20 text-ink"
              value={host.port || ""}
              onChange={({ target }) => set({ port: Number(target.value) })}
            />
            <IconButton
              icon={X}
              label="Leave out"
              disabled={single}
              onClick={() => onChange({ filesystem, network: network.toSpliced(index, 1) })}
            />
          </div>
        );
      })}
    </div>
  );
}

import type { Rule } from "@keel/client";
import { Plus, X } from "lucide-react";
import { Button, IconButton } from "~/ui/Button.tsx";
import { FieldGroup, Input, Select } from "~/ui/Form.tsx";

export function Rules({ rules, onChange }: { rules: Rule[]; onChange(rules: Rule[]): void }) {
  return (
    <FieldGroup label="Rules" hint="For a tool, or for commands that start a certain way. A block always wins.">
      {rules.map((rule, index) => {
        const set = (change: Partial<Rule>) => onChange(rules.with(index, { ...rule, ...change }));
        return (
          <div key={index} className="flex w-full items-center gap-1.5 max-sm:flex-wrap">
            <Select
              aria-label="Verdict"
              value={rule.verdict}
              onChange={({ target }) => set({ verdict: target.value as Rule["verdict"] })}
            >
              <option value="allow">Allow</option>
              <option value="prompt">Ask for</option>
              <option value="block">Block</option>
            </Select>
            <Input
              aria-label="Tool"
              required
              className="w-24 font-mono max-sm:grow"
              value={rule.tool}
              onChange={({ target }) => set({ tool: target.value })}
            />
            <Input
              aria-label="Command prefix"
              placeholder="git push"
              className="flex-1 font-mono max-sm:basis-2/3"
              value={rule.prefix ?? ""}
              onChange={({ target }) => set({ prefix: target.value })}
            />
            <IconButton icon={X} label="Remove the rule" onClick={() => onChange(rules.toSpliced(index, 1))} />
          </div>
        );
      })}
      <Button className="self-start" onClick={() => onChange([...rules, { tool: "Bash", verdict: "prompt" }])}>
        <Plus />
        Add a rule
      </Button>
    </FieldGroup>
  );
}

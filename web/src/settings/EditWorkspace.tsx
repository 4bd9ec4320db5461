import type { Mode, WorkspaceEntry } from "@keel/client";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useIsAdmin } from "~/data/account.ts";
import { entries, modes } from "~/data/labels.ts";
import { client, refresh, useAction } from "~/data/server.ts";
import { Grants } from "~/panels/Grants.tsx";
import { hostAndPort } from "~/prompt/Reach.tsx";
import { Dialog } from "~/ui/Dialog.tsx";
import { Field, Form, SelectField, Textarea, TextField, type Values } from "~/ui/Form.tsx";
import { Section } from "~/ui/Section.tsx";
import { Grantable } from "./Grantable.tsx";
import { formatVariable, lines, parseHost, parseVariable } from "./lines.ts";
import { Rules } from "./Rules.tsx";

export function EditWorkspace({ workspace, onClose }: { workspace: WorkspaceEntry; onClose(): void }) {
  const workspaceId = workspace.id;
  // The fields show the settings as they were when the dialog opened.
  const [settings] = useState(workspace.settings);
  const [rules, setRules] = useState(settings.rules ?? []);
  const [grantable, setGrantable] = useState(settings.grantable ?? {});
  const admin = useIsAdmin();
  const revoke = useAction("workspace.revokeGrant", { refreshes: ["workspace.list"] });
  const save = useMutation({
    meta: { inline: true },
    mutationFn: async ({ text, number }: Values) => {
      const edited = {
        readablePaths: lines(text("readablePaths")),
        hosts: lines(text("hosts")).map(parseHost),
        env: Object.fromEntries(lines(text("env")).map(parseVariable)),
        rules: rules.map((rule) => ({ ...rule, tool: rule.tool.trim(), prefix: rule.prefix?.trim() })),
        grantable,
        maxMode: (text("maxMode") || undefined) as Mode | undefined,
        promptTimeoutSeconds: Math.round((number("promptTimeout") ?? 0) * 60),
        maxSteps: number("maxSteps"),
      };
      const change = { name: text("name"), settings: { ...settings, ...edited }, replaces: settings };
      await client.call("workspace.update", { workspaceId, ...change });
    },
    onSettled: () => refresh("workspace.list"),
    onSuccess: onClose,
  });
  return (
    <Dialog title={`Edit ${workspace.name}`} onClose={onClose}>
      <Form submit="Save" action={save} onSubmit={save.mutate}>
        <TextField label="Name" name="name" required defaultValue={workspace.name} />
        <LinesField
          label="Readable paths"
          name="readablePaths"
          example="/srv/datasets"
          hint="One per line. Every session may read them."
          values={settings.readablePaths}
        />
        <LinesField
          label="Hosts"
          name="hosts"
          example="*.example.com:443"
          hint="One per line. Commands may connect to them without asking."
          values={settings.hosts?.map(hostAndPort)}
        />
        <LinesField
          label="Environment"
          name="env"
          example="CI=1"
          hint="Set for every command, so the agent can read them."
          values={Object.entries(settings.env ?? {}).map(formatVariable)}
        />
        <Rules rules={rules} onChange={setRules} />
        {admin && <Grantable value={grantable} onChange={setGrantable} />}
        <div className="grid gap-3 sm:grid-cols-3">
          <SelectField label="Highest mode" name="maxMode" defaultValue={settings.maxMode}>
            <option value="">No limit</option>
            {entries(modes).map(([mode, { label }]) => (
              <option key={mode} value={mode}>
                {label}
              </option>
            ))}
          </SelectField>
          <TextField
            label="Prompts wait (min)"
            name="promptTimeout"
            type="number"
            min={0}
            step="any"
            placeholder="Default"
            defaultValue={settings.promptTimeoutSeconds && settings.promptTimeoutSeconds / 60}
          />
          <TextField
            label="Steps per run"
            name="maxSteps"
            type="number"
            min={1}
            placeholder="Default"
            defaultValue={settings.maxSteps}
          />
        </div>
        {workspace.grants.length > 0 && (
          <Section title="Granted at prompts">
            <Grants grants={workspace.grants} onRevoke={(grantId) => revoke.mutate({ workspaceId, grantId })} />
          </Section>
        )}
      </Form>
    </Dialog>
  );
}

function LinesField({
  name,
  example,
  values,
  ...field
}: {
  label: string;
  hint: string;
  name: string;
  example: string;
  values?: string[];
}) {
  return (
    <Field {...field}>
      {(control) => (
        <Textarea
          {...control}
          name={name}
          placeholder={example}
          spellCheck={false}
          autoCapitalize="off"
          className="font-mono"
          defaultValue={values?.join("\n")}
        />
      )}
    </Field>
  );
}

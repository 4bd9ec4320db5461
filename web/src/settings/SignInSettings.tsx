import type { GroupRole, OIDC, Role, SignInSettings as Saved } from "@keel/client";
import { Plus, X } from "lucide-react";
import { useState } from "react";
import { useWorkspaces } from "~/data/account.ts";
import { useAction, useRead } from "~/data/server.ts";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Copyable } from "~/ui/Copyable.tsx";
import { Field, FieldGroup, Form, Input, NamedOptions, Select, Textarea, TextField, type Values } from "~/ui/Form.tsx";
import { Loaded } from "~/ui/States.tsx";
import { Switch } from "~/ui/Switch.tsx";
import { notify } from "~/ui/toast.ts";
import { Card } from "./Group.tsx";
import { lines } from "./lines.ts";
import { roles } from "./RoleField.tsx";

const listed = (text: string) => text.split(/[\s,]+/).filter(Boolean);

function readProvider({ text }: Values, groupRoles: GroupRole[]): OIDC {
  return {
    name: text("name"),
    issuer: text("issuer"),
    clientId: text("clientId"),
    allowedDomains: listed(text("allowedDomains")),
    scopes: listed(text("scopes")),
    groupsClaim: text("groupsClaim"),
    adminGroups: lines(text("adminGroups")),
    groupRoles: groupRoles.map((rule) => ({ ...rule, group: rule.group.trim() })),
  };
}

export function SignInSettings() {
  // The form starts from what is read, so that must never be an old copy.
  const query = useRead("signin.get", {}, { gcTime: 0 });
  return <Loaded query={query}>{(saved) => <Editor saved={saved} />}</Loaded>;
}

function Editor({ saved }: { saved: Saved }) {
  const [withProvider, setWithProvider] = useState(Boolean(saved.oidc));
  const [passwords, setPasswords] = useState(!saved.passwordsOff);
  const [groupRoles, setGroupRoles] = useState(saved.oidc?.groupRoles ?? []);
  const save = useAction("signin.set", {
    refreshes: ["signin.get"],
    inline: true,
    onSuccess: () => notify("The sign-in settings are saved."),
  });
  const submit = (values: Values) => {
    const clientSecret = values.text("clientSecret") || undefined;
    save.mutate(withProvider ? { oidc: readProvider(values, groupRoles), clientSecret, passwordsOff: !passwords } : {});
  };
  return (
    <Form submit="Save" action={save} onSubmit={submit}>
      <Card>
        <Switch
          label="Passwords and invitations"
          hint={
            withProvider
              ? "If they are off and the provider fails, keel signin-link on the server lets you back in."
              : "They can be turned off once single sign-on is on."
          }
          checked={passwords || !withProvider}
          disabled={!withProvider}
          onCheckedChange={setPasswords}
        />
      </Card>
      <Card>
        <Switch
          label="Single sign-on"
          hint="People sign in through your OpenID Connect provider."
          checked={withProvider}
          onCheckedChange={setWithProvider}
        />
        {withProvider && (
          <>
            <Provider saved={saved} />
            <GroupRoles rules={groupRoles} onChange={setGroupRoles} />
          </>
        )}
      </Card>
    </Form>
  );
}

function Provider({ saved: { oidc, redirectUrl, hasClientSecret } }: { saved: Saved }) {
  return (
    <>
      <FieldGroup label="Redirect URL" hint="Register a client with the provider, and give it this address.">
        <Copyable text={redirectUrl} />
      </FieldGroup>
      <div className="grid gap-3.5 sm:grid-cols-2">
        <TextField
          label="Issuer"
          name="issuer"
          required
          placeholder="https://id.example.com"
          defaultValue={oidc?.issuer}
        />
        <TextField label="Name on the button" name="name" placeholder="The issuer's host" defaultValue={oidc?.name} />
        <TextField label="Client ID" name="clientId" required defaultValue={oidc?.clientId} />
        <TextField
          label="Client secret"
          name="clientSecret"
          type="password"
          autoComplete="new-password"
          placeholder={hasClientSecret ? "Leave empty to keep the stored one" : "None"}
        />
        <TextField label="Groups claim" name="groupsClaim" placeholder="groups" defaultValue={oidc?.groupsClaim} />
        <TextField label="Further scopes" name="scopes" placeholder="None" defaultValue={oidc?.scopes?.join(" ")} />
      </div>
      <TextField
        label="Allowed domains"
        name="allowedDomains"
        hint="Anyone with a verified email there gets an account. With none, only existing accounts are admitted."
        placeholder="example.com, example.org"
        defaultValue={oidc?.allowedDomains?.join(", ")}
      />
      <Field label="Admin groups" hint="One per line. Everyone in them is an admin.">
        {(control) => <Textarea {...control} name="adminGroups" defaultValue={oidc?.adminGroups?.join("\n")} />}
      </Field>
    </>
  );
}

function GroupRoles({ rules, onChange }: { rules: GroupRole[]; onChange(rules: GroupRole[]): void }) {
  const workspaces = useWorkspaces();
  const [first] = workspaces;
  return (
    <FieldGroup
      label="Roles from groups"
      hint={first ? "Applied at each sign-in. The highest wins." : "Add a workspace first."}
    >
      {rules.map((rule, index) => {
        const set = (change: Partial<GroupRole>) => onChange(rules.with(index, { ...rule, ...change }));
        return (
          <div key={index} className="flex items-center gap-1.5 max-sm:flex-wrap">
            <Input
              aria-label="Group"
              placeholder="Group"
              required
              className="w-20 flex-1 max-sm:basis-full"
              value={rule.group}
              onChange={({ target }) => set({ group: target.value })}
            />
            <Select aria-label="Role" value={rule.role} onChange={({ target }) => set({ role: target.value as Role })}>
              <NamedOptions of={roles} />
            </Select>
            <Select
              aria-label="Workspace"
              className="max-sm:flex-1"
              value={rule.workspaceId}
              onChange={({ target }) => set({ workspaceId: target.value })}
            >
              <NamedOptions of={workspaces} />
            </Select>
            <IconButton icon={X} label="Remove the group" onClick={() => onChange(rules.toSpliced(index, 1))} />
          </div>
        );
      })}
      {first && (
        <Button
          className="self-start"
          onClick={() => onChange([...rules, { group: "", role: "member", workspaceId: first.id }])}
        >
          <Plus />
          Add a group
        </Button>
      )}
    </FieldGroup>
  );
}

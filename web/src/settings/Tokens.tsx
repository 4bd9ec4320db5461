import type { Token, User } from "@keel/client";
import { Plus } from "lucide-react";
import { useState } from "react";
import { moment } from "~/data/format.ts";
import { useAction, useRead } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Copyable } from "~/ui/Copyable.tsx";
import { Confirm, Dialog } from "~/ui/Dialog.tsx";
import { Form, SelectField, TextField, type Values } from "~/ui/Form.tsx";
import { Loaded } from "~/ui/States.tsx";
import { Intro, List, ListRow } from "./List.tsx";

const dayMs = 86_400_000;

function expiry({ expiresAt }: Token): string {
  if (!expiresAt) return "Never expires";
  return `${Date.parse(expiresAt) < Date.now() ? "Expired" : "Expires"} ${moment(expiresAt)}`;
}

/** The caller's tokens or, for an admin, those of `owner`. */
export function Tokens({ owner }: { owner?: User }) {
  const query = useRead("token.list", { userId: owner?.id });
  const revoke = useAction("token.revoke", { refreshes: ["token.list"] });
  const [adding, setAdding] = useState(false);
  const [doomed, setDoomed] = useState<{ id: string; name: string }>();
  return (
    <>
      <Intro
        actions={
          <Button look="primary" onClick={() => setAdding(true)}>
            <Plus />
            New token
          </Button>
        }
      >
        A program that sends one as its bearer token acts as {owner?.name ?? "you"}.
      </Intro>
      <Loaded query={query}>
        {({ tokens }) => (
          <List empty="No tokens yet. Make one for a script or for CI.">
            {tokens.map((token) => (
              <ListRow
                key={token.id}
                title={token.name}
                detail={`Made ${moment(token.createdAt)} · ${expiry(token)}`}
                actions={<Button onClick={() => setDoomed(token)}>Revoke</Button>}
              />
            ))}
          </List>
        )}
      </Loaded>
      {adding && <NewToken owner={owner} onClose={() => setAdding(false)} />}
      {doomed && (
        <Confirm
          title={`Revoke ${doomed.name}?`}
          description="Programs that use it lose their access at once."
          action="Revoke"
          onConfirm={() => revoke.mutate({ id: doomed.id })}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  );
}

function NewToken({ owner, onClose }: { owner?: User; onClose(): void }) {
  const create = useAction("token.create", { refreshes: ["token.list"], inline: true });
  const submit = ({ text, number }: Values) => {
    const days = number("days");
    const expiresAt = days ? new Date(Date.now() + days * dayMs).toISOString() : undefined;
    create.mutate({ name: text("name"), userId: owner?.id, expiresAt });
  };
  return (
    <Dialog
      title={owner ? `New token for ${owner.name}` : "New token"}
      description={create.data && "Copy it now. It is never shown again."}
      onClose={onClose}
    >
      {create.data ? (
        <Copyable text={create.data.token} />
      ) : (
        <Form submit="Make the token" action={create} onSubmit={submit}>
          <TextField label="Name" name="name" required placeholder="What will use it" />
          <SelectField label="Expires" name="days" defaultValue={90}>
            {[7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                In {days} days
              </option>
            ))}
            <option value="">Never</option>
          </SelectField>
        </Form>
      )}
    </Dialog>
  );
}

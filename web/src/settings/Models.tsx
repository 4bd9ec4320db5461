import type { ConnectionEntry, ModelInfo } from "@keel/client";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { count } from "~/data/format.ts";
import { matchModels } from "~/data/models.ts";
import { client, refresh, useRead } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Problem } from "~/ui/Callout.tsx";
import { Dialog } from "~/ui/Dialog.tsx";
import { Form, Input, TextField, type Values } from "~/ui/Form.tsx";
import { Loading } from "~/ui/States.tsx";
import { List, ListRow } from "./List.tsx";

const maxListed = 50;

const describe = ({ contextWindow, maxOutputTokens, price }: ModelInfo) =>
  [
    contextWindow && `${count(contextWindow)} context`,
    maxOutputTokens && `${count(maxOutputTokens)} output`,
    price ? `$${price.input} in, $${price.output} out per million` : "unpriced",
  ]
    .filter(Boolean)
    .join(" · ");

export function Models({ connection, onClose }: { connection: ConnectionEntry; onClose(): void }) {
  const query = useRead("connection.models", { connectionId: connection.id });
  const [typed, setTyped] = useState("");
  const [editing, setEditing] = useState<ModelInfo>();
  const matches = matchModels(query.data?.models ?? [], typed);
  return (
    <Dialog title={editing?.id ?? `Models of ${connection.name}`} onClose={onClose}>
      {editing ? (
        <EditModel connection={connection} model={editing} onDone={() => setEditing(undefined)} />
      ) : (
        <div className="flex flex-col gap-3">
          <Input
            aria-label="Find a model"
            placeholder="Find a model, or type its id"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
          <Problem error={query.error} retry={query.refetch} />
          {query.isPending ? (
            <Loading />
          ) : (
            <List empty="The connection lists no models. Type a model's id to describe it.">
              {matches.slice(0, maxListed).map((model) => (
                <ListRow
                  key={model.id}
                  title={model.id}
                  detail={describe(model)}
                  actions={<Button onClick={() => setEditing(model)}>Edit</Button>}
                />
              ))}
            </List>
          )}
          {matches.length > maxListed && (
            <p className="text-faint">{matches.length - maxListed} more. Type to narrow the list.</p>
          )}
        </div>
      )}
    </Dialog>
  );
}

const prices = [
  ["input", "Input"],
  ["output", "Output"],
  ["cached", "Cache read"],
  ["cacheWrite", "Cache write"],
] as const;

/** A price is all or nothing, so the parts left empty are filled in from what is known. */
function readPrice({ number }: Values, known: ModelInfo["price"]): ModelInfo["price"] {
  if (prices.every(([name]) => number(name) === undefined)) return undefined;
  const part = (name: (typeof prices)[number][0]) => number(name) ?? known?.[name];
  const [input, output] = [part("input"), part("output")];
  if (input === undefined || output === undefined)
    throw new Error("Give both an input and an output price, or no price.");
  return { input, output, cached: part("cached") ?? input, cacheWrite: part("cacheWrite") ?? input };
}

function EditModel({ connection, model, onDone }: { connection: ConnectionEntry; model: ModelInfo; onDone(): void }) {
  const edits = connection.models?.[model.id];
  const save = useMutation({
    meta: { inline: true },
    mutationFn: async (values: Values) => {
      const limits = {
        contextWindow: values.number("contextWindow"),
        maxOutputTokens: values.number("maxOutputTokens"),
      };
      const edited = { id: model.id, ...limits, price: readPrice(values, model.price) };
      await client.call("connection.update", {
        connectionId: connection.id,
        models: { ...connection.models, [model.id]: edited },
      });
      await refresh("connection.list", "connection.models");
    },
    onSuccess: onDone,
  });
  const field = (name: string, label: string, edited?: number, known?: number, step = "1") => (
    <TextField
      key={name}
      name={name}
      label={label}
      type="number"
      min={0}
      step={step}
      defaultValue={edited}
      placeholder={String(known ?? "Unknown")}
    />
  );
  return (
    <Form submit="Save" action={save} onSubmit={save.mutate} buttons={<Button onClick={onDone}>Back</Button>}>
      <p className="text-soft">
        An empty field follows the catalogue and the provider. Prices are US dollars per million tokens.
      </p>
      <div className="grid grid-cols-2 gap-3">
        {field("contextWindow", "Context window", edits?.contextWindow, model.contextWindow)}
        {field("maxOutputTokens", "Output limit", edits?.maxOutputTokens, model.maxOutputTokens)}
        {prices.map(([name, label]) => field(name, `${label} price`, edits?.price?.[name], model.price?.[name], "any"))}
      </div>
    </Form>
  );
}

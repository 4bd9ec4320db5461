import type { API } from "@keel/client";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { useAction, useRead } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Form, SelectField, TextField } from "~/ui/Form.tsx";
import { useChoice } from "./choice.ts";

type Provider = { name: string; api: API; baseUrl: string };

const providers: [Provider, ...Provider[]] = [
  { name: "Anthropic", api: "anthropic", baseUrl: "https://api.anthropic.com" },
  { name: "OpenAI", api: "openai-responses", baseUrl: "https://api.openai.com/v1" },
  { name: "OpenRouter", api: "openai-chat", baseUrl: "https://openrouter.ai/api/v1" },
  { name: "Ollama", api: "openai-chat", baseUrl: "http://127.0.0.1:11434/v1" },
  { name: "OpenAI-compatible", api: "openai-chat", baseUrl: "" },
];

export function AddConnection({ onAdded }: { onAdded?(): void }) {
  const [provider, setProvider] = useState(providers[0]);
  const offers = useRead("connection.offers", {}).data?.offers ?? [];
  const [, choose] = useChoice();
  const create = useAction("connection.create", {
    refreshes: ["connection.list"],
    inline: true,
    onSuccess: ({ id }) => {
      choose({ connectionId: id, model: undefined });
      onAdded?.();
    },
  });
  return (
    <Form
      submit="Add connection"
      action={create}
      onSubmit={({ text }) =>
        create.mutate({ api: provider.api, name: text("name"), baseUrl: text("baseUrl"), apiKey: text("apiKey") })
      }
    >
      {offers.map(({ id, name, variable }) => (
        <div
          key={id}
          className="flex flex-wrap items-center justify-end gap-x-3 gap-y-2 rounded-lg border border-accent/30 bg-accent/5 px-3 py-2"
        >
          <KeyRound className="text-accent" />
          <p className="min-w-0 flex-1 basis-48 text-soft">
            The server has <code className="text-ink text-sm">{variable}</code> set.
          </p>
          <Button disabled={create.isPending} onClick={() => create.mutate({ offer: id })}>
            Use {name}
          </Button>
        </div>
      ))}
      <div className="grid gap-x-3 gap-y-3.5 sm:grid-cols-2">
        <SelectField
          label="Provider"
          onChange={(event) => setProvider(providers[event.target.selectedIndex] ?? provider)}
        >
          {providers.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
        <TextField key={provider.name} label="Name" name="name" required defaultValue={provider.name} />
      </div>
      <TextField
        key={provider.name}
        label="Base URL"
        name="baseUrl"
        type="url"
        required
        placeholder="https://models.example.com/v1"
        defaultValue={provider.baseUrl}
      />
      <TextField
        label="API key"
        name="apiKey"
        type="password"
        hint="Stored encrypted, and never shown again. A local server may need none."
      />
    </Form>
  );
}

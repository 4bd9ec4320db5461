import { useMutation, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Link } from "wouter";
import { post } from "~/data/server.ts";
import { buttonStyle } from "~/ui/Button.tsx";
import { Problem } from "~/ui/Callout.tsx";
import { Form, TextField, type Values } from "~/ui/Form.tsx";
import { Loading } from "~/ui/States.tsx";
import { enter, useLinkCode } from "./destination.ts";
import { Frame } from "./Frame.tsx";
import { NewPassword } from "./NewPassword.tsx";

export default function Invite() {
  const code = useLinkCode();
  const { data: invited, error } = useQuery({
    queryKey: ["auth.invitation", code],
    queryFn: async (): Promise<{ email: string; name: string }> =>
      (await post("/auth/invitation", JSON.stringify({ code }))).json(),
  });
  const accept = useMutation({
    meta: { inline: true },
    mutationFn: ({ text }: Values) =>
      post("/auth/invitation/accept", JSON.stringify({ code, password: text("password") })),
    onSuccess: enter,
  });
  if (invited) {
    return (
      <Frame title="Welcome to Keel">
        <p className="text-soft wrap-anywhere">Choose a password for {invited.name}, and you are in.</p>
        <Form submit="Set the password" action={accept} onSubmit={accept.mutate}>
          <TextField label="Email" autoComplete="username" readOnly value={invited.email} />
          <NewPassword autoFocus />
        </Form>
      </Frame>
    );
  }
  if (!error) return <Loading />;
  return (
    <Frame title="This invitation cannot be used">
      <Problem error={error} />
      <p className="text-soft">A link works once, for 7 days. If you have set your password already, sign in.</p>
      <Link href="/signin" className={clsx(buttonStyle(), "h-9")}>
        Sign in
      </Link>
    </Frame>
  );
}

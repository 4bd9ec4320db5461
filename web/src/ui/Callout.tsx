import clsx from "clsx";
import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button.tsx";

const tones = {
  info: { icon: Info, box: "bg-sunken", ink: "text-faint" },
  good: { icon: CircleCheck, box: "border-good/30 bg-good/5", ink: "text-good" },
  warn: { icon: TriangleAlert, box: "border-warn/30 bg-warn/5", ink: "text-warn" },
  bad: { icon: CircleAlert, box: "border-bad/30 bg-bad/5", ink: "text-bad" },
};

interface Props {
  tone?: keyof typeof tones;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Callout({ tone = "info", title, action, children }: Props) {
  const { icon: Icon, box, ink } = tones[tone];
  return (
    <div
      role={tone === "bad" ? "alert" : "status"}
      className={clsx("flex flex-wrap items-center justify-end gap-x-4 gap-y-2 rounded-lg border px-3 py-2.5", box)}
    >
      <div className="mr-auto flex min-w-0 max-w-max flex-1 basis-52 gap-2.5">
        <Icon className={clsx("mt-0.75", ink)} />
        <div className="min-w-0 flex-1 wrap-anywhere">
          {title && <p className="font-medium">{title}</p>}
          <div className="whitespace-pre-line text-soft first-letter:uppercase">{children}</div>
        </div>
      </div>
      {action}
    </div>
  );
}

/** The server puts commands between backticks. */
const withCode = (message: string) =>
  message.split(/`([^`]+)`/).map((part, index) =>
    index % 2 ? (
      <code key={index} className="text-sm">
        {part}
      </code>
    ) : (
      part
    ),
  );

export function Problem({ error, retry }: { error: Error | null | undefined; retry?: () => unknown }) {
  if (!error) return null;
  return (
    <Callout tone="bad" action={retry && <Button onClick={() => retry()}>Try again</Button>}>
      {withCode(error.message)}
    </Callout>
  );
}

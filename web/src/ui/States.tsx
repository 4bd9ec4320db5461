import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Problem } from "./Callout.tsx";

export function Spinner({ className }: { className?: string }) {
  return <LoaderCircle className={clsx("motion-safe:animate-spin", className)} />;
}

/** Fades in late, so that a fast load shows nothing. */
export function Loading({ children = "Loading…" }: { children?: ReactNode }) {
  return (
    <p
      role="status"
      className="m-auto flex items-center justify-center gap-2 p-6 text-faint transition-opacity delay-300 starting:opacity-0"
    >
      <Spinner />
      {children}
    </p>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center gap-1 px-6 py-10 text-center">
      <span className="mb-2 rounded-lg border bg-sunken p-2.5 text-faint">
        <Icon className="size-4!" />
      </span>
      <h2 className="font-medium text-body">{title}</h2>
      <p className="text-balance text-faint wrap-anywhere first-letter:uppercase">{children}</p>
      {action && <div className="mt-3 flex gap-2">{action}</div>}
    </div>
  );
}

/** Shows a read's progress or its error until there is data for `children`. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children(data: T): ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Problem error={query.error} retry={query.refetch} /> : <Loading />;
}

import type { ReactNode } from "react";
import { useTopFirst } from "~/ui/hooks.ts";

export function Intro({ actions, children }: { actions?: ReactNode; children: ReactNode }) {
  return (
    <div className="flex flex-wrap items-center gap-x-6 gap-y-3">
      <p className="flex-1 basis-64 text-soft">{children}</p>
      <div className="flex gap-2">{actions}</div>
    </div>
  );
}

export function List({ empty, children }: { empty: string; children: ReactNode[] }) {
  const rows = useTopFirst(children, 16);
  if (children.length === 0)
    return (
      <p className="rounded-lg border border-edge border-dashed p-6 text-balance text-center text-faint">{empty}</p>
    );
  return <ul className="divide-y rounded-lg border">{rows}</ul>;
}

export function ListRow({
  title,
  detail,
  actions,
  children,
}: {
  title: string;
  detail: ReactNode;
  actions: ReactNode;
  children?: ReactNode;
}) {
  return (
    <li className="flex flex-col gap-2 px-3.5 py-2.5">
      <div className="flex flex-wrap items-center gap-2">
        <div className="min-w-0 flex-1 basis-48 wrap-anywhere">
          <p className="font-medium">{title}</p>
          <p className="text-faint text-sm">{detail}</p>
        </div>
        <div className="flex gap-1.5">{actions}</div>
      </div>
      {children}
    </li>
  );
}

import clsx from "clsx";
import { type ComponentProps, type ReactNode, useId } from "react";
import { Button } from "./Button.tsx";
import { Problem } from "./Callout.tsx";

const control =
  "min-h-8 min-w-0 rounded-md border border-edge bg-surface px-2.5 text-base focus-visible:-outline-offset-1 disabled:opacity-60 pointer-coarse:min-h-9";

export function Input({ className, ...props }: ComponentProps<"input">) {
  const style = clsx(control, "text-ellipsis read-only:bg-sunken read-only:text-soft", className);
  return <input autoComplete="off" autoCapitalize="off" spellCheck={false} className={style} {...props} />;
}

export function Textarea({ className, ...props }: ComponentProps<"textarea">) {
  return <textarea className={clsx(control, "field-sizing-content min-h-16! py-1.5", className)} {...props} />;
}

export function Select({ className, ...props }: ComponentProps<"select">) {
  return <select className={clsx(control, "chevron truncate pr-7!", className)} {...props} />;
}

export const NamedOptions = ({ of }: { of: { id: string; name: string }[] }) =>
  of.map(({ id, name }) => (
    <option key={id} value={id}>
      {name}
    </option>
  ));

interface FieldProps {
  label: string;
  hint?: ReactNode;
  children(control: { id: string; "aria-describedby"?: string }): ReactNode;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="flex min-w-0 flex-1 flex-col gap-1">
      <label htmlFor={id} className="font-medium text-sm">
        {label}
      </label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-faint text-sm">
          {hint}
        </p>
      )}
    </div>
  );
}

export function FieldGroup({ label, hint, children }: { label: string; hint: string; children: ReactNode }) {
  return (
    <fieldset className="flex min-w-0 flex-col gap-1.5">
      <legend className="font-medium text-sm">{label}</legend>
      <p className="text-faint text-sm">{hint}</p>
      {children}
    </fieldset>
  );
}

type Labelled<T> = Omit<FieldProps, "children"> & T;

export function TextField({ label, hint, ...props }: Labelled<ComponentProps<"input">>) {
  return (
    <Field label={label} hint={hint}>
      {(control) => <Input {...control} {...props} />}
    </Field>
  );
}

/** Several lines of a script, a key or a configuration. */
export function CodeField({ label, hint, className, ...props }: Labelled<ComponentProps<"textarea">>) {
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <Textarea
          {...control}
          spellCheck={false}
          autoCapitalize="off"
          autoComplete="off"
          {...props}
          className={clsx("max-h-64 font-mono", className)}
        />
      )}
    </Field>
  );
}

export function SelectField({ label, hint, ...props }: Labelled<ComponentProps<"select">>) {
  return (
    <Field label={label} hint={hint}>
      {(control) => <Select {...control} {...props} />}
    </Field>
  );
}

/** What was typed into a form, without stray spaces. */
export interface Values {
  text(name: string): string;
  /** An empty field gives undefined. */
  number(name: string): number | undefined;
}

interface FormProps {
  submit: string;
  look?: "primary" | "plain" | "danger";
  /** The mutation behind the form, for its progress and its error. */
  action: { isPending: boolean; error: Error | null };
  onSubmit(values: Values): void;
  /** Further buttons, shown before the submit button. */
  buttons?: ReactNode;
  children?: ReactNode;
}

export function Form({ submit, look = "primary", action, onSubmit, buttons, children }: FormProps) {
  return (
    <form
      className="flex flex-col gap-3.5"
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        const text = (name: string) => String(data.get(name) ?? "").trim();
        onSubmit({ text, number: (name) => (text(name) ? Number(text(name)) : undefined) });
      }}
    >
      {children}
      <div className="form-end flex flex-col gap-3.5">
        <Problem error={action.error} />
        <div className="flex flex-wrap justify-end gap-2 pt-1">
          {buttons}
          <Button type="submit" look={look} disabled={action.isPending}>
            {submit}
          </Button>
        </div>
      </div>
    </form>
  );
}

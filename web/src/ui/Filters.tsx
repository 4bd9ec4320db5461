import { navigate, useSearch } from "wouter/use-browser-location";
import { NamedOptions, Select } from "./Form.tsx";

/** Filters live in the URL, so that a view can be reloaded and passed on. */
export function useFilters() {
  // wouter's useSearchParams decodes twice, which turns a typed "%20" into a space.
  const search = new URLSearchParams(useSearch());
  const set = (name: string, value: string) => {
    const next = new URL(location.href);
    if (value) next.searchParams.set(name, value);
    else next.searchParams.delete(name);
    navigate(next.pathname + next.search, { replace: true });
  };
  return {
    get: (name: string) => search.get(name) || undefined,
    set,
    any: search.size > 0,
    clear: () => navigate(location.pathname),
  };
}

interface Props {
  name: string;
  label: string;
  /** What applies while nothing is chosen. */
  unset: string;
  options: { id: string; name: string }[];
}

export function Filter({ name, label, unset, options }: Props) {
  const { get, set } = useFilters();
  const value = get(name) ?? "";
  return (
    <Select
      aria-label={label}
      className="field-sizing-content max-w-48 max-sm:max-w-none max-sm:flex-auto"
      value={value}
      onChange={({ target }) => set(name, target.value)}
    >
      <option value="">{unset}</option>
      {value && !options.some(({ id }) => id === value) && <option>{value}</option>}
      <NamedOptions of={options} />
    </Select>
  );
}

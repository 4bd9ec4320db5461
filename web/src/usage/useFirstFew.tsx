import { useState } from "react";
import { Button } from "~/ui/Button.tsx";

const few = 10;

/** Returns the start of a list, and a button that shows the rest. */
export function useFirstFew<Item>(items: Item[]) {
  const [shown, setShown] = useState(few);
  const showAll = items.length > shown && (
    <Button look="quiet" className="mt-1.5 self-start px-2!" onClick={() => setShown(Infinity)}>
      Show all {items.length}
    </Button>
  );
  return [items.slice(0, shown), showAll] as const;
}

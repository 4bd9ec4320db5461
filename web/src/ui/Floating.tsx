import { Popover } from "@base-ui/react/popover";

/** Floats above its anchor for as long as it is rendered. Unlike a popover, it leaves the focus where it is. */
export function Floating(props: Popover.Positioner.Props) {
  return (
    <Popover.Root open>
      <Popover.Portal>
        <Popover.Positioner side="top" sideOffset={6} {...props} />
      </Popover.Portal>
    </Popover.Root>
  );
}

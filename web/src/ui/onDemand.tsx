import { type ComponentType, type ReactNode, useEffect, useState } from "react";
import { useErrorBoundary } from "react-error-boundary";
import { Loading } from "./States.tsx";

/**
 * Makes components out of a module that is fetched when the first of them is shown.
 * React's `lazy` would hold them back for 300 ms.
 */
export function partsOf<Module>(load: () => Promise<Module>) {
  let fetched: Module | undefined;
  return <Props extends object>(pick: (module: Module) => ComponentType<Props>, fallback: ReactNode = null) =>
    function OnDemand(props: Props) {
      const [module, setModule] = useState(fetched);
      const { showBoundary } = useErrorBoundary();
      useEffect(() => {
        if (module) return;
        load().then((loaded) => {
          fetched = loaded;
          setModule(loaded);
        }, showBoundary);
      }, [module, showBoundary]);
      if (!module) return fallback;
      const Part = pick(module);
      return <Part {...props} />;
    };
}

/** A component whose code is fetched when it is first shown. */
export const onDemand = <Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
  fallback: ReactNode = <Loading />,
) => partsOf(load)((module) => module.default, fallback);

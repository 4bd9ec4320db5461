// Stand-ins for `controls.ts`, which is fetched once the first screen has been drawn.

import { afterFrame } from "~/ui/frames.ts";
import { partsOf } from "~/ui/onDemand.tsx";

const deferred = partsOf(() => new Promise<void>(afterFrame).then(() => import("./controls.ts")));

export const ContextMeter = deferred((controls) => controls.ContextMeter);
export const Drawer = deferred((controls) => controls.Drawer);
export const ModelPicker = deferred((controls) => controls.ModelPicker);
export const ModePicker = deferred((controls) => controls.ModePicker);
export const Palette = deferred((controls) => controls.Palette);
export const SessionMenu = deferred((controls) => controls.SessionMenu, <span className="w-7 pointer-coarse:w-9" />);
export const Sidebar = deferred((controls) => controls.Sidebar);
export const Floating = deferred((controls) => controls.Floating);
export const Tooltips = deferred((controls) => controls.Tooltips);

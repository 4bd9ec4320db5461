// What the first frame can do without. Its menus, popovers and dialogs would make the first script a third larger.

export { ModelPicker } from "~/composer/ModelPicker.tsx";
export { ModePicker } from "~/composer/ModePicker.tsx";
export { Palette } from "~/palette/Palette.tsx";
export { ContextMeter } from "~/session/ContextMeter.tsx";
export { SessionMenu } from "~/session/SessionMenu.tsx";
export { Drawer } from "~/ui/Drawer.tsx";
export { Floating } from "~/ui/Floating.tsx";
export { Tooltips } from "~/ui/Tooltips.tsx";
export { Sidebar } from "./Sidebar.tsx";

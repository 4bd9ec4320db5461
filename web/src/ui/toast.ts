import { Toast } from "@base-ui/react/toast";
import copyToClipboard from "copy-to-clipboard";

export const toasts = Toast.createToastManager();

export const notify = (title: string) => void toasts.add({ title });

export async function copy(text: string): Promise<boolean> {
  const copied = await copyToClipboard(text);
  if (!copied) notify("The browser refused to copy. Select the text and copy it by hand.");
  return copied;
}

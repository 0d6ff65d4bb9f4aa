import type { Image } from "@protocol";
import { strings } from "../i18n";
import { rpc } from "../rpc/client";
import { editDraft, giveBack } from "../state/drafts";
import { attempt } from "../state/ui";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const IMAGE_MB = 20;

export function attachImages(sessionId: string | null, files?: FileList | null): void {
  const add = (image: Image) => editDraft(sessionId, ({ images }) => ({ images: [...images, image] }));
  for (const file of files ?? []) attempt(readImage(file).then(add));
}

/** Hands a prompt that the server took back to a session's composer, with its images. */
export function givePromptBack(session_id: string, turn_id: number, text: string, to = session_id): void {
  giveBack(to, { text });
  attempt(rpc.call("turn.images", { session_id, turn_id }).then((images) => giveBack(to, images)));
}

function readImage(file: File): Promise<Image> {
  return new Promise((resolve, reject) => {
    if (!IMAGE_TYPES.includes(file.type)) throw new Error(strings().composer.notAnImage(file.name));
    if (file.size > IMAGE_MB << 20) throw new Error(strings().composer.imageTooLarge(file.name, IMAGE_MB));
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error!);
    reader.onload = () =>
      resolve({ media_type: file.type, data: (reader.result as string).split(",")[1] ?? "" });
    reader.readAsDataURL(file);
  });
}

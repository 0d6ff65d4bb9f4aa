import { ClipboardList, X } from "lucide-react";
import { opening } from "../format";
import { useStrings } from "../i18n";
import { editDraft, useDraft } from "../state/drafts";
import { IconButton } from "../ui/controls";

/** The images and long pastes that will go with the prompt. */
export function Attachments({ sessionId }: { sessionId: string | null }) {
  const { composer: t, locale } = useStrings();
  const images = useDraft(sessionId, "images");
  const pastes = useDraft(sessionId, "pastes");
  if (images.length + pastes.length === 0) return null;
  return (
    <div className="attachments">
      {images.map((image, index) => (
        <div key={index}>
          <img src={`data:${image.media_type};base64,${image.data}`} alt={t.image(index + 1)} />
          <IconButton
            icon={X}
            label={t.removeImage}
            onClick={() => editDraft(sessionId, () => ({ images: images.toSpliced(index, 1) }))}
          />
        </div>
      ))}
      {pastes.map((paste, index) => (
        <div key={index} className="paste">
          <small>
            <ClipboardList /> {t.pasted(paste.length.toLocaleString(locale))}
          </small>
          <code className="clip">{opening(paste)}</code>
          <IconButton
            icon={X}
            label={t.removePaste}
            onClick={() => editDraft(sessionId, () => ({ pastes: pastes.toSpliced(index, 1) }))}
          />
        </div>
      ))}
    </div>
  );
}

import type { SessionInfo } from "@protocol";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { inform, showDialog } from "../state/ui";
import { Button, ErrorText } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/useAction";

export function DeleteDialog({ session }: { session: SessionInfo }) {
  const t = useStrings().sidebar;
  const { busy, error, run } = useAction();
  async function remove() {
    const { kept_by } = await rpc.call("session.delete", { session_id: session.session_id });
    showDialog(null);
    if (kept_by.length > 0) inform(t.keptByForks(kept_by.length));
  }
  return (
    <Dialog
      title={t.delete}
      action={
        <Button tone="danger" disabled={busy} onClick={() => run(remove)}>
          {t.confirmDelete}
        </Button>
      }
    >
      <blockquote className="quote">{session.title || t.untitled}</blockquote>
      <p className="muted">{t.deleteEffect}</p>
      <ErrorText>{error}</ErrorText>
    </Dialog>
  );
}

import type { SessionState, WorkspaceInfo } from "@protocol";
import { ArrowUp, ImagePlus, Square } from "lucide-react";
import { useEffect, useRef, useState, type ClipboardEvent, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import Textarea from "react-textarea-autosize";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { composing, KEYS } from "../shortcuts";
import { EDITABLE_CHARS, editDraft, takeMessage, useDraft } from "../state/drafts";
import { attempt, dismissToast, useUi } from "../state/ui";
import { useView } from "../state/view";
import { Button, IconButton } from "../ui/controls";
import { Attachments } from "./Attachments";
import { complete, triggerAt } from "./completion";
import "./composer.css";
import { attachImages, IMAGE_TYPES } from "./images";
import { Meter } from "./Meter";
import { ModelPicker, ModePicker } from "./pickers";
import { send } from "./send";
import { Suggestions, useSuggestions } from "./Suggestions";

/** Without `state`, it starts a new session. */
export function Composer({ state, workspace }: { state?: SessionState; workspace?: WorkspaceInfo }) {
  const t = useStrings().composer;
  const sessionId = state?.session_id ?? null;
  const text = useDraft(sessionId, "text");
  const images = useDraft(sessionId, "images");
  const pastes = useDraft(sessionId, "pastes");
  const shell = useUi((ui) => ui.shells[sessionId ?? ""]);
  const compacting = useView((view) => view.timeline?.live.compacting);
  const input = useRef<HTMLTextAreaElement>(null);
  const filePicker = useRef<HTMLInputElement>(null);
  /** Null while suggestions are dismissed. */
  const [caret, setCaret] = useState<number | null>(null);
  const [active, setActive] = useState(0);
  const [creating, setCreating] = useState(false);

  const trigger = caret === null ? null : triggerAt(text, caret);
  const folder = state?.worktree?.path ?? workspace?.path;
  const suggestions = useSuggestions(trigger, folder, workspace?.skills ?? [], sessionId !== null);
  const chosen = suggestions[Math.min(active, suggestions.length - 1)];
  const busy = state?.status === "running" || state?.status === "needs_approval";
  const stoppable = busy || Boolean(shell ?? compacting);
  const ready = (text.trim() !== "" || images.length + pastes.length > 0) && !creating;

  function submit(steer: boolean) {
    if (!ready) return;
    dismissToast();
    setCreating(!sessionId);
    attempt(send(sessionId, takeMessage(sessionId), steer && busy).finally(() => setCreating(false)));
    input.current?.focus();
  }

  function stop() {
    if (state) attempt(rpc.call("turn.cancel", { session_id: state.session_id }));
  }

  function accept(value: string) {
    const next = complete(text, trigger!, value);
    flushSync(() => editDraft(sessionId, () => ({ text: next.text })));
    input.current?.setSelectionRange(next.caret, next.caret);
    setCaret(null);
  }

  function onPaste(event: ClipboardEvent) {
    const pasted = event.clipboardData.getData("text/plain");
    if (!pasted) attachImages(sessionId, event.clipboardData.files);
    if (pasted.length <= EDITABLE_CHARS) return;
    event.preventDefault();
    editDraft(sessionId, ({ pastes }) => ({ pastes: [...pastes, pasted] }));
  }

  useEffect(() => {
    const onDrop = (event: DragEvent) => attachImages(sessionId, event.dataTransfer?.files);
    addEventListener("drop", onDrop);
    return () => removeEventListener("drop", onDrop);
  }, [sessionId]);

  function onKeyDown(event: KeyboardEvent) {
    if (composing(event.nativeEvent)) return;
    const enter = event.key === "Enter" && !event.shiftKey;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (chosen && step)
      setActive((suggestions.indexOf(chosen) + step + suggestions.length) % suggestions.length);
    else if (chosen && (event.key === "Tab" || (enter && chosen.value !== trigger?.query)))
      accept(chosen.value);
    else if (chosen && event.key === "Escape") setCaret(null);
    else if (enter) submit(event.ctrlKey || event.metaKey);
    else if (stoppable && event.key === "Escape" && !event.repeat) stop();
    else return;
    event.preventDefault();
  }

  return (
    <div className="composer">
      {chosen && <Suggestions suggestions={suggestions} chosen={chosen} onAccept={accept} />}
      <Attachments sessionId={sessionId} />
      <Textarea
        id="composer"
        ref={input}
        // The search, or a row of the sidebar, keeps the focus that it got while the session loaded.
        autoFocus={!document.activeElement?.closest("#search, .session-list")}
        aria-label={t.label}
        aria-autocomplete="list"
        aria-controls={chosen && "suggestions"}
        aria-activedescendant={chosen && `suggestion-${suggestions.indexOf(chosen)}`}
        placeholder={busy ? t.whileBusy : state ? t.followUp : t.placeholder}
        minRows={state ? 1 : 3}
        maxRows={12}
        value={text}
        onChange={({ target }) => {
          editDraft(sessionId, () => ({ text: target.value }));
          setCaret(target.selectionStart);
          setActive(0);
        }}
        onSelect={({ currentTarget }) => setCaret((before) => before && currentTarget.selectionStart)}
        onBlur={() => setCaret(null)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      <div className="composer-bar">
        <input
          ref={filePicker}
          type="file"
          hidden
          multiple
          accept={IMAGE_TYPES.join()}
          onChange={({ target }) => {
            attachImages(sessionId, target.files);
            target.value = "";
          }}
        />
        <IconButton icon={ImagePlus} label={t.attach} onClick={() => filePicker.current?.click()} />
        <ModePicker state={state} workspace={workspace} />
        <ModelPicker state={state} workspace={workspace} />
        <span className="grow" />
        {state && !(busy && ready) && <Meter state={state} />}
        {busy && ready && (
          <Button tone="quiet" title={`${t.steerHint} (${KEYS.steer})`} onClick={() => submit(true)}>
            {t.steer}
          </Button>
        )}
        {stoppable && (
          <IconButton className="round stop" icon={Square} label={t.stop} keys={KEYS.stop} onClick={stop} />
        )}
        {(!stoppable || ready) && (
          <IconButton
            className="round"
            icon={ArrowUp}
            label={busy ? t.queue : t.send}
            keys="Enter"
            disabled={!ready}
            onClick={() => submit(false)}
          />
        )}
      </div>
    </div>
  );
}

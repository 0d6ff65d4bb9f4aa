import type { SessionState, WorkspaceInfo } from "@protocol";
import { ArrowUp, FileText, ImagePlus, Square, X } from "lucide-react";
import { useRef, useState, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import Textarea from "react-textarea-autosize";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { composing, KEYS } from "../shortcuts";
import { editDraft, useDraft } from "../state/drafts";
import { attempt } from "../state/ui";
import { Button, IconButton } from "../ui/controls";
import { complete, triggerAt } from "./completion";
import "./composer.css";
import { IMAGE_TYPES, readImage } from "./images";
import { Meter } from "./Meter";
import { ModelPicker, ModePicker } from "./pickers";
import { send } from "./send";
import { useSuggestions } from "./useSuggestions";

/** Without `state`, it starts a new session. */
export function Composer({ state, workspace }: { state?: SessionState; workspace?: WorkspaceInfo }) {
  const t = useStrings().composer;
  const sessionId = state?.session_id ?? null;
  const text = useDraft(sessionId, "text");
  const images = useDraft(sessionId, "images");
  const input = useRef<HTMLTextAreaElement>(null);
  const filePicker = useRef<HTMLInputElement>(null);
  /** Null while suggestions are dismissed. */
  const [caret, setCaret] = useState<number | null>(null);
  const [active, setActive] = useState(0);
  const [creating, setCreating] = useState(false);

  const trigger = caret === null ? null : triggerAt(text, caret);
  const suggestions = useSuggestions(trigger, workspace, sessionId !== null);
  const chosen = suggestions[Math.min(active, suggestions.length - 1)];
  const busy = state?.status === "running" || state?.status === "needs_approval";
  const ready = (text.trim() !== "" || images.length > 0) && !creating;

  function submit(steer: boolean) {
    if (!ready) return;
    editDraft(sessionId, () => ({ text: "", images: [] }));
    setCreating(!sessionId);
    attempt(send(sessionId, text.trim(), images, steer && busy).finally(() => setCreating(false)));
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

  function attach(files: FileList | null) {
    for (const file of files ?? []) {
      attempt(
        readImage(file).then((image) =>
          editDraft(sessionId, (draft) => ({ images: [...draft.images, image] })),
        ),
      );
    }
  }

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
    else if (busy && event.key === "Escape" && !event.repeat) stop();
    else return;
    event.preventDefault();
  }

  return (
    <div
      className="composer"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length > 0) event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      {chosen && (
        <ul className="popup suggestions" id="suggestions" role="listbox" aria-label={t.suggestions}>
          {suggestions.map((suggestion, index) => (
            <li
              key={suggestion.value}
              id={`suggestion-${index}`}
              role="option"
              aria-selected={suggestion === chosen}
              ref={
                suggestion === chosen
                  ? (option) => void option?.scrollIntoView({ block: "nearest" })
                  : undefined
              }
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => accept(suggestion.value)}
            >
              {trigger?.kind === "file" && <FileText />}
              <span>{trigger?.kind === "file" ? suggestion.value : `/${suggestion.value}`}</span>
              <small className="clip">{suggestion.hint}</small>
            </li>
          ))}
        </ul>
      )}
      {images.length > 0 && (
        <div className="thumbnails">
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
        </div>
      )}
      <Textarea
        id="composer"
        ref={input}
        // A row of the sidebar keeps the focus that a double click or an arrow key gave it.
        autoFocus={!document.activeElement?.closest(".session-list")}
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
        onPaste={({ clipboardData }) => !clipboardData.getData("text/plain") && attach(clipboardData.files)}
      />
      <div className="composer-bar">
        <input
          ref={filePicker}
          type="file"
          hidden
          multiple
          accept={IMAGE_TYPES.join()}
          onChange={({ target }) => {
            attach(target.files);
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
        {busy && (
          <IconButton className="round stop" icon={Square} label={t.stop} keys={KEYS.stop} onClick={stop} />
        )}
        {(!busy || ready) && (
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

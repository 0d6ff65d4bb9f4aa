import type { Diff, FileDiff } from "@protocol";
import { ChevronRight, Trash2, Undo2 } from "lucide-react";
import { useMemo, useState } from "react";
import { flushSync } from "react-dom";
import Textarea from "react-textarea-autosize";
import { VList } from "virtua";
import { Line, Stats } from "../code/Patch";
import { patchLines, type PatchLine } from "../code/lines";
import { revealHidden } from "../format";
import { useStrings } from "../i18n";
import { openRewind } from "../session/openRewind";
import { editDraft, useDraft } from "../state/drafts";
import { IconButton } from "../ui/controls";
import { anchorOf, sameAnchor } from "./comments";

type Row =
  | { kind: "file"; file: FileDiff; open: boolean }
  | { kind: "line"; path: string; lines: PatchLine[]; index: number }
  | { kind: "untracked-title" }
  | { kind: "untracked"; path: string };

/** A longer patch starts folded, and is read only when it is opened. */
const OPEN_PATCH_CHARS = 4_000_000;

const parsed = new WeakMap<FileDiff, PatchLine[]>();

function linesOf(file: FileDiff): PatchLine[] {
  if (!parsed.has(file)) parsed.set(file, file.binary || !file.patch ? [] : patchLines(file.patch));
  return parsed.get(file)!;
}

interface Props {
  diff: Diff;
  sessionId: string;
  /** The turn to before which a file can be reverted. */
  revertTo?: number;
  /** What the agent changed since then. The user's own work is never offered for discarding. */
  revertible?: FileDiff[];
}

/** All files in one virtual list, so that the page holds only the lines in view. */
export function DiffList({ diff, sessionId, revertTo, revertible }: Props) {
  const t = useStrings().diff;
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const rows = useMemo(() => {
    const rows: Row[] = [];
    for (const file of diff.files) {
      const open = chosen.get(file.path) ?? file.patch.length <= OPEN_PATCH_CHARS;
      rows.push({ kind: "file", file, open });
      const lines = open ? linesOf(file) : [];
      lines.forEach((_, index) => rows.push({ kind: "line", path: file.path, lines, index }));
    }
    if (diff.untracked.length > 0) rows.push({ kind: "untracked-title" });
    return rows.concat(diff.untracked.map((path) => ({ kind: "untracked", path })));
  }, [diff, chosen]);

  const namesByPath = useMemo(() => {
    const names = revertible?.map((file) => [file.path, file.old_path ?? []].flat()) ?? [];
    return new Map(names.flatMap((both) => both.map((path) => [path, both])));
  }, [revertible]);

  function revertButton(path: string) {
    const only = namesByPath.get(path);
    if (!only || revertTo === undefined) return null;
    return (
      <IconButton
        icon={Undo2}
        label={t.revert(path)}
        onClick={() => openRewind({ turnId: revertTo, only })}
      />
    );
  }

  function header(file: FileDiff, open: boolean) {
    const { path } = file;
    const toggle = () => setChosen(new Map(chosen).set(path, !open));
    return (
      <div key={`file ${path}`} className="file-head">
        <button type="button" className="fold grow" aria-expanded={open} title={path} onClick={toggle}>
          <ChevronRight className="chevron" />
          <span className="clip">{revealHidden(file.old_path ? `${file.old_path} → ${path}` : path)}</span>
          {file.status !== "modified" && <span className="badge">{t.status[file.status]}</span>}
          {file.binary ? (
            <span className="badge">{t.binary}</span>
          ) : (
            <Stats added={file.added} removed={file.removed} />
          )}
        </button>
        {revertButton(path)}
      </div>
    );
  }

  return (
    <VList className="diff-list" data={rows} itemSize={20} tabIndex={0}>
      {(row) => {
        switch (row.kind) {
          case "file":
            return header(row.file, row.open);
          case "line":
            return <CommentableLine key={`${row.index} ${row.path}`} {...row} sessionId={sessionId} />;
          case "untracked-title":
            return (
              <h2 key={row.kind} className="file-head">
                {t.untracked}
              </h2>
            );
          case "untracked":
            return (
              <div key={`untracked ${row.path}`} className="untracked">
                <code className="clip grow">{revealHidden(row.path)}</code>
                {revertButton(row.path)}
              </div>
            );
        }
      }}
    </VList>
  );
}

function CommentableLine({ sessionId, ...place }: Extract<Row, { kind: "line" }> & { sessionId: string }) {
  const t = useStrings().diff;
  const comments = useDraft(sessionId, "comments");
  const line = place.lines[place.index]!;
  if (line.number === undefined) return <Line {...place} />;

  const anchor = anchorOf(place.path, line);
  const comment = comments.find((one) => sameAnchor(one, anchor));
  const remove = () => editDraft(sessionId, () => ({ comments: comments.filter((one) => one !== comment) }));
  const write = (text: string) =>
    editDraft(sessionId, () => ({
      comments: comment
        ? comments.with(comments.indexOf(comment), { ...anchor, text })
        : [...comments, { ...anchor, text }],
    }));

  const gutter = (
    <button
      type="button"
      className="line-number"
      aria-label={t.commentOn(line.number, anchor.removed)}
      onClick={({ currentTarget }) => {
        flushSync(() => write(comment?.text ?? ""));
        currentTarget.closest(".commentable")?.querySelector("textarea")?.focus();
      }}
    >
      {line.number}
    </button>
  );
  return (
    <div className="commentable">
      <Line {...place} gutter={gutter} />
      {comment && (
        <div className="comment">
          <Textarea
            aria-label={t.comment}
            placeholder={t.comment}
            value={comment.text}
            onChange={(event) => write(event.target.value)}
            onKeyDown={(event) => event.key === "Escape" && !comment.text && remove()}
          />
          <IconButton icon={Trash2} label={t.removeComment} onClick={remove} />
        </div>
      )}
    </div>
  );
}

import { useMemo, type ReactNode } from "react";
import { VList } from "virtua";
import { revealHidden } from "../format";
import { LongText } from "../ui/LongText";
import "./code.css";
import { highlight, languageOf } from "./highlight";
import { patchLines, type PatchLine } from "./lines";

/** Lines are coloured a block at a time, as they scroll into view. */
const BLOCK_LINES = 50;
const INLINE_LINES = 100;
const SIGNS = { added: "+", removed: "−", context: "", hunk: "", note: "" };

const coloured = new WeakMap<PatchLine, ReactNode>();

function colour(lines: PatchLine[], index: number, path: string): ReactNode {
  const line = lines[index]!;
  if (line.number === undefined) return revealHidden(line.text);
  if (!coloured.has(line)) {
    const start = index - (index % BLOCK_LINES);
    const block = lines.slice(start, start + BLOCK_LINES).filter((other) => other.number !== undefined);
    const code = block.map((other) => revealHidden(other.text)).join("\n");
    highlight(code, languageOf(path)).forEach((node, at) => coloured.set(block[at]!, node));
  }
  return coloured.get(line);
}

interface LineProps {
  lines: PatchLine[];
  index: number;
  path: string;
  /** Takes the place of the line's number. */
  gutter?: ReactNode;
}

export function Line({ lines, index, path, gutter }: LineProps) {
  const line = lines[index]!;
  const code = colour(lines, index, path);
  return (
    <div className={`line ${line.kind}`}>
      {gutter ?? <span className="line-number">{line.number}</span>}
      <span className="line-sign">{SIGNS[line.kind]}</span>
      <code>{typeof code === "string" ? <LongText text={code} /> : code}</code>
    </div>
  );
}

/** One file's patch, in a box of bounded height. */
export function Patch({ patch, path }: { patch: string; path: string }) {
  const lines = useMemo(() => patchLines(patch), [patch]);
  const row = (_: PatchLine, index: number) => <Line key={index} lines={lines} index={index} path={path} />;
  return lines.length > INLINE_LINES ? (
    <div className="patch long">
      <VList data={lines} tabIndex={0}>
        {row}
      </VList>
    </div>
  ) : (
    <div className="patch" tabIndex={0}>
      {lines.map(row)}
    </div>
  );
}

export function Stats({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="stats">
      <span className="green">+{added}</span> <span className="red">−{removed}</span>
    </span>
  );
}

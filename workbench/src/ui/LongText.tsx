import { memo } from "react";

const CHUNK_CHARS = 5000;
const USUAL_LINE_CHARS = 90;

/** Cuts at the ends of lines where it can, and never inside a character. */
export function chunksOf(text: string): string[] {
  const chunks: string[] = [];
  for (let rest = text; rest; rest = rest.slice(chunks.at(-1)!.length)) {
    const head = rest.slice(0, rest.codePointAt(CHUNK_CHARS - 1)! > 0xffff ? CHUNK_CHARS + 1 : CHUNK_CHARS);
    const wholeLines = head.length < rest.length ? head.lastIndexOf("\n") + 1 : 0;
    chunks.push(head.slice(0, wholeLines || undefined));
  }
  return chunks;
}

const Chunk = memo(function Chunk({ text }: { text: string }) {
  const lines = Math.max(text.split("\n").length - 1, Math.ceil(text.length / USUAL_LINE_CHARS));
  return (
    <span className="chunk" style={{ containIntrinsicBlockSize: `auto ${lines}lh` }}>
      {text}
    </span>
  );
});

/** All of a text, of which the browser lays out only the part in view. */
export const LongText = memo(function LongText({ text }: { text: string }) {
  if (text.length <= CHUNK_CHARS) return text;
  return chunksOf(text).map((chunk, index) => <Chunk key={index} text={chunk} />);
});

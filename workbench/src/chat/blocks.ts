/** The most that is parsed at once. A longer reply is cut into pages, and only those in view are drawn. */
export const PARSED_CHARS = 20_000;
const PAGE_CHARS = 4000;
/** A table or list that takes a page past this is cut between its rows. */
const FULL_PAGE_CHARS = 2 * PAGE_CHARS;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;

function closes(fence: string, line: string): boolean {
  const marker = FENCE.exec(line)?.[1];
  return marker === line.trim() && marker.startsWith(fence);
}

/**
 * Cuts Markdown where later text cannot change earlier text, so that a stream reparses only its end. A
 * block has at least `least` characters, but fenced code always has one to itself.
 */
export function splitBlocks(text: string, least = 0, most = Infinity): string[] {
  const blocks: string[] = [];
  let [start, at] = [0, 0];
  let [fence, previous, tableHead, repeatedHead] = ["", "", "", ""];
  let ownBlock = false;
  for (const line of text.split("\n")) {
    if (fence) {
      if (closes(fence, line)) fence = "";
    } else if (line.trim() === "") {
      tableHead = "";
    } else {
      fence = FENCE.exec(line)?.[1] ?? "";
      const opensCode = fence !== "" && line.startsWith(fence);
      const afterBlank = previous.trim() === "";
      const startsAfresh = afterBlank && /^[^\s\d*+>-]/.test(line);
      const startsPart = /^\S/.test(line) && (afterBlank || tableHead || /^([-*+]|\d{1,9}[.)]) /.test(line));
      const size = at - start;
      if (opensCode) tableHead = "";
      if (
        size > 0 &&
        (opensCode || ownBlock || (size > least && startsAfresh) || (size > most && startsPart))
      ) {
        blocks.push(repeatedHead + text.slice(start, at - 1));
        [start, repeatedHead] = [at, tableHead];
      }
      ownBlock = opensCode;
      if (!tableHead && /^[|:-][ |:-]*\r?$/.test(line) && line.includes("|"))
        tableHead = `${previous}\n${line}\n`;
    }
    previous = line;
    at += line.length + 1;
  }
  return [...blocks, repeatedHead + text.slice(start)];
}

export function splitPages(text: string): string[] {
  return text.length > PARSED_CHARS ? splitBlocks(text, PAGE_CHARS, FULL_PAGE_CHARS) : [text];
}

/** Reads a text that is one block of fenced code, without the cost of parsing it. */
export function soleCodeBlock(text: string): { code: string; language: string } | undefined {
  const opening = text.slice(0, text.indexOf("\n") + 1);
  const fence = FENCE.exec(opening)?.[1];
  if (!fence || !opening.startsWith(fence) || splitBlocks(text).length > 1) return;
  const body = text.slice(opening.length).trimEnd();
  const end = body.lastIndexOf("\n");
  return {
    code: closes(fence, body.slice(end + 1)) ? body.slice(0, Math.max(0, end)) : body,
    language: opening.slice(fence.length).trim().split(/\s/, 1)[0]!,
  };
}

const MOST_MARKS_IN_A_PARAGRAPH = 1000;
const FENCED_CODE = /^```[^]*?(?:^```|$(?![^]))/gm;
const PARAGRAPH_BREAK = /\n(?=\n|\||(?:[-*+]|\d{1,9}\.) )/;
const DEEP_NESTING = /^ *(?:> *|(?:[-*+]|\d{1,9}\.) +){32}/m;

/** Parsing takes quadratic time in a paragraph's marks and in nesting, and a model can loop on either. */
export function tooCostlyToParse(text: string): boolean {
  if (text.length > PARSED_CHARS) return true;
  const prose = text.replace(FENCED_CODE, "");
  const marks = (paragraph: string) => paragraph.match(/[*_~[]/g)?.length ?? 0;
  return (
    DEEP_NESTING.test(prose) ||
    prose.split(PARAGRAPH_BREAK).some((one) => marks(one) > MOST_MARKS_IN_A_PARAGRAPH)
  );
}

/** Cuts Markdown where later text cannot change earlier text, so that a stream reparses only its end. */
export function splitBlocks(text: string): string[] {
  const blocks: string[][] = [[]];
  let fence: string | undefined;
  let afterBlank = false;
  for (const line of text.split("\n")) {
    if (!fence && afterBlank && /^[^\s\d*+>-]/.test(line)) blocks.push([]);
    blocks.at(-1)!.push(line);
    afterBlank = line.trim() === "";
    const marker = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (!fence) fence = marker;
    else if (marker?.startsWith(fence) && line.trim() === marker) fence = undefined;
  }
  return blocks.map((lines) => lines.join("\n"));
}

const MOST_CHARS = 100_000;
const MOST_MARKS_IN_A_PARAGRAPH = 1000;
const FENCED_CODE = /^```[^]*?(?:^```|$(?![^]))/gm;
const PARAGRAPH_BREAK = /\n(?=\n|\||(?:[-*+]|\d{1,9}\.) )/;
const DEEP_NESTING = /^ *(?:> *|(?:[-*+]|\d{1,9}\.) +){32}/m;

/** Parsing takes quadratic time in a paragraph's marks and in nesting, and a model can loop on either. */
export function tooCostlyToParse(text: string): boolean {
  if (text.length > MOST_CHARS) return true;
  const prose = text.replace(FENCED_CODE, "");
  const marks = (paragraph: string) => paragraph.match(/[*_~[]/g)?.length ?? 0;
  return (
    DEEP_NESTING.test(prose) ||
    prose.split(PARAGRAPH_BREAK).some((one) => marks(one) > MOST_MARKS_IN_A_PARAGRAPH)
  );
}

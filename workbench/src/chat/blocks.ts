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

export interface Trigger {
  kind: "command" | "file";
  query: string;
  /** The span of the text that a choice replaces. */
  start: number;
  end: number;
}

/** `/` completes only at the start of the prompt, and `@` only at the start of a word. */
export function triggerAt(text: string, caret: number): Trigger | null {
  let start = caret;
  while (start > 0 && /\S/.test(text[start - 1]!)) start--;
  const word = text.slice(start, caret);
  const span = { query: word.slice(1), start, end: caret + /^\S*/.exec(text.slice(caret))![0].length };
  if (word.startsWith("@")) return { kind: "file", ...span };
  return start === 0 && /^\/[^/]*$/.test(word) ? { kind: "command", ...span } : null;
}

export function complete(text: string, trigger: Trigger, choice: string): { text: string; caret: number } {
  const word = trigger.kind === "command" ? `/${choice}` : /\s/.test(choice) ? `@"${choice}"` : `@${choice}`;
  const head = `${text.slice(0, trigger.start)}${word} `;
  return { text: head + text.slice(trigger.end).replace(/^ /, ""), caret: head.length };
}

import { common, createLowlight } from "lowlight";
import type { ReactNode } from "react";

const lowlight = createLowlight(common);
type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Longer code is shown plain, since some grammars take quadratic time. */
export const HIGHLIGHT_CHARS = 20_000;

export function languageOf(path: string): string {
  return path.split(/[./]/).at(-1) ?? "";
}

/** One entry for each line of `code`. */
export function highlight(code: string, language: string): ReactNode[] {
  if (code.length > HIGHLIGHT_CHARS || !lowlight.registered(language)) return code.split("\n");
  const lines: ReactNode[][] = [[]];
  const walk = (node: Node, className?: string) => {
    if (node.type === "element") {
      const own = (node.properties.className as string[]).join(" ");
      for (const child of node.children) walk(child, own);
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, index) => {
        if (index > 0) lines.push([]);
        const line = lines.at(-1)!;
        line.push(
          className ? (
            <span key={line.length} className={className}>
              {text}
            </span>
          ) : (
            text
          ),
        );
      });
    }
  };
  for (const node of lowlight.highlight(language, code).children) walk(node);
  return lines;
}

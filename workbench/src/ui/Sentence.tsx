/** One of belay's own messages, which put commands and names between backticks. */
export function Sentence({ text }: { text: string }) {
  return (
    <span className="sentence">
      {text
        .split(/(?<![^\s(])`([^`\n]+)`(?![^\s.,:;?)])/)
        .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </span>
  );
}

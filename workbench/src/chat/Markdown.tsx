import { Component, memo, useDeferredValue, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Code } from "../code/Code";
import { host } from "../host";
import { CopyButton } from "../ui/controls";
import { splitBlocks, tooCostlyToParse } from "./blocks";
import "./markdown.css";

const PLUGINS = [remarkGfm];

function Link({ href, children }: { href?: string; children: ReactNode }) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a
      href={href}
      title={href}
      rel="noreferrer"
      onClick={(event) => {
        event.preventDefault();
        host.openLink(href);
      }}
    >
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Loading an image would send its address, and whatever a model put in it, to a stranger.
  img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
  input: ({ checked }) => <span>{checked ? "☑" : "☐"}</span>,
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  pre({ node }) {
    const element = node?.children[0];
    if (element?.type !== "element") return null;
    const [content] = element.children;
    const code = content?.type === "text" ? content.value.replace(/\n$/, "") : "";
    const language = element.properties.className?.[0]?.replace("language-", "") ?? "";
    return (
      <div className="code-block">
        <div className="code-head">
          <span className="clip">{language}</span>
          <CopyButton text={code} />
        </div>
        <Code code={code} language={language} />
      </div>
    );
  },
};

/** Falls back to plain text when Markdown is too costly to parse, or nested too deeply to draw. */
class Guarded extends Component<{ text: string }, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  render(): ReactNode {
    const { text } = this.props;
    if (this.state.failed || tooCostlyToParse(text)) return <p className="plain">{text}</p>;
    return (
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    );
  }
}

const Block = memo(Guarded);

export function Markdown({ text, streaming }: { text: string; streaming?: boolean }) {
  const shown = useDeferredValue(text);
  return (
    <div className="markdown">
      {(streaming ? splitBlocks(shown) : [text]).map((block, index) => (
        <Block key={index} text={block} />
      ))}
    </div>
  );
}

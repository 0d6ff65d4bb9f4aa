import { Component, memo, useDeferredValue, type ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import { Code } from "../code/Code";
import { host } from "../host";
import { CopyButton } from "../ui/controls";
import { LongText } from "../ui/LongText";
import { PARSED_CHARS, soleCodeBlock, splitBlocks, tooCostlyToParse } from "./blocks";
import "./markdown.css";

// By default, "3~5 or 7~9" is struck through, and bold that ends in Chinese punctuation keeps its stars.
const PLUGINS: Options["remarkPlugins"] = [[remarkGfm, { singleTilde: false }], remarkCjkFriendly];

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

function CodeBlock({ code, language }: { code: string; language: string }) {
  return (
    <div className="code-block">
      <div className="code-head">
        <span className="clip">{language}</span>
        <CopyButton text={code} />
      </div>
      <Code code={code} language={language} />
    </div>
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
    return <CodeBlock code={code} language={language} />;
  },
};

function Plain({ text }: { text: string }) {
  return (
    <p className="plain">
      <LongText text={text} />
    </p>
  );
}

/** Falls back to plain text when Markdown is too costly to parse, or nested too deeply to draw. */
class Guarded extends Component<{ text: string }, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  render(): ReactNode {
    const { text } = this.props;
    const code = soleCodeBlock(text);
    if (code) return <CodeBlock {...code} />;
    if (this.state.failed || tooCostlyToParse(text)) return <Plain text={text} />;
    return (
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    );
  }
}

const Block = memo(Guarded);

interface Props {
  text: string;
  streaming?: boolean;
}

export const Markdown = memo(function Markdown({ text, streaming }: Props) {
  const blocks = streaming && text.length <= PARSED_CHARS ? splitBlocks(text) : [text];
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        <Block key={index} text={block} />
      ))}
    </div>
  );
});

/** Plain at first. A list mounts dozens of pages before it has measured one, and then drops most of them. */
export function MarkdownPage(props: Props) {
  return useDeferredValue(true, false) ? <Markdown {...props} /> : <Plain text={props.text} />;
}

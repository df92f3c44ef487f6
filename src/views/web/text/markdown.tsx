import { Component, memo, type ReactNode, useState } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { BlockSplitter } from "./blocks.ts";
import { CodeBlock } from "./code-block.tsx";
import { PlainText } from "./plain-text.tsx";

const LONGEST_PARSED = 12_000;
const LONGEST_WORD = 2000;
/** A line that opens twenty quotations or lists at once. */
const DEEP_NESTING = /^(?:[ \t]{0,8}(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){20}/m;
const DEFINITION = /^\[[^\]\n]{1,100}\]: /m;
const PLUGINS = [remarkGfm, () => wrapHtml];

/** A block of HTML is shown as text, and keeps its lines as a paragraph does. */
function wrapHtml(root: { children: { type: string }[] }): void {
  root.children = root.children.map((node) => (node.type === "html" ? { type: "paragraph", children: [node] } : node));
}

/** Only these lead anywhere. A relative address would lead into this server. */
const keepAddress = (url: string): string => (/^(https?:\/\/|mailto:)/i.test(url) ? url : "");

function Anchor({ href, children }: { href?: string; children: ReactNode }): ReactNode {
  if (!href) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <Anchor href={href}>{children}</Anchor>,
  // Fetching an image would tell its server whatever the model put into the address.
  img: ({ src, alt }) => <Anchor href={src}>[image: {alt || src}]</Anchor>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? "Done" : "To do"} />,
  table: ({ children }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  pre({ node }) {
    const [code] = node?.children ?? [];
    if (code?.type !== "element") return null;
    const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
    const language = `${code.properties.className ?? ""}`.replace("language-", "");
    return <CodeBlock code={text.replace(/\n$/, "")} language={language} growing={false} />;
  },
};

/** A model's Markdown. HTML in it stays text. */
export const Markdown = memo(function Markdown({ text, growing }: { text: string; growing: boolean }): ReactNode {
  const [splitter] = useState(() => new BlockSplitter());
  // A reference link needs its definition in the same parse.
  const whole = !growing && DEFINITION.test(text) && parsesQuickly(text);
  return (
    <div className="markdown">
      {whole ? (
        <Prose text={text} />
      ) : (
        splitter
          .split(text)
          .map((block) =>
            block.kind === "code" ? (
              <CodeBlock
                key={block.start}
                code={block.text}
                language={block.language}
                growing={growing && block.open}
              />
            ) : (
              <Prose key={block.start} text={block.text} />
            ),
          )
      )}
    </div>
  );
});

/** The parser needs more than linear time for some inputs. Those show as they were written. */
function parsesQuickly(text: string): boolean {
  if (text.length > LONGEST_PARSED || DEEP_NESTING.test(text)) return false;
  return text.length <= LONGEST_WORD || text.split(/\s/).every((word) => word.length <= LONGEST_WORD);
}

/** Nesting deep enough overflows the parser's stack, which must not take the page with it. */
class Prose extends Component<{ text: string }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override shouldComponentUpdate({ text }: { text: string }, { failed }: { failed: boolean }): boolean {
    return text !== this.props.text || failed !== this.state.failed;
  }

  override render(): ReactNode {
    const { text } = this.props;
    if (this.state.failed || !parsesQuickly(text)) return <PlainText text={text} />;
    return (
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={keepAddress}>
        {text}
      </ReactMarkdown>
    );
  }
}

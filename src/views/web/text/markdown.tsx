import { memo, type ReactNode, useState } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Boundary } from "../parts/boundary.tsx";
import { type Block, BlockSplitter } from "./blocks.ts";
import { isTooDeep, parsesQuickly, type Tree } from "./bounds.ts";
import { CodeBlock } from "./code-block.tsx";
import { PlainText } from "./plain-text.tsx";

const DEFINITION = /^\[[^\]\n]{1,100}\]: /m;
/** Blocks are drawn in groups, so that React and the browser pass over all but the last as a reply grows. */
const GROUP = 24;
const PLUGINS = [remarkGfm, () => flattenIfDeep, () => wrapHtml];

function flattenIfDeep(root: Tree, source: { toString(): string }): void {
  if (isTooDeep(root)) root.children = [{ type: "paragraph", children: [{ type: "text", value: `${source}` }] }];
}

/** A block of HTML is shown as text, and keeps its lines as a paragraph does. */
function wrapHtml(root: Tree): void {
  root.children = root.children?.map((node) => (node.type === "html" ? { type: "paragraph", children: [node] } : node));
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
  const blocks = whole ? [] : splitter.split(text);
  const groups = Array.from({ length: Math.ceil(blocks.length / GROUP) }, (_, at) =>
    blocks.slice(at * GROUP, (at + 1) * GROUP),
  );
  const draw = (group: Block[]): ReactNode => <Group key={group[0]?.start} blocks={group} growing={growing} />;
  return (
    <div className={growing ? "markdown growing" : "markdown"}>{whole ? <Prose text={text} /> : groups.map(draw)}</div>
  );
});

const Group = memo(
  function Group({ blocks, growing }: { blocks: Block[]; growing: boolean }): ReactNode {
    const draw = (block: Block): ReactNode => {
      if (block.kind === "prose") return <Prose key={block.start} text={block.text} />;
      if (block.kind === "rest") return <PlainText key={block.start} text={block.text} />;
      return (
        <CodeBlock key={block.start} code={block.text} language={block.language} growing={growing && block.open} />
      );
    };
    return <div className="blocks">{blocks.map(draw)}</div>;
  },
  // The splitter makes anew every block from the first that has changed.
  (before, now) => before.growing === now.growing && before.blocks.at(-1) === now.blocks.at(-1),
);

const Prose = memo(function Prose({ text }: { text: string }): ReactNode {
  const asWritten = <PlainText text={text} />;
  if (!parsesQuickly(text)) return asWritten;
  return (
    <Boundary subject={text} fallback={asWritten}>
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={keepAddress}>
        {text}
      </ReactMarkdown>
    </Boundary>
  );
});

import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components, type ExtraProps } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import { t } from "@/lib/language";
import { Code } from "./Code";

const LONGEST_PARSED = 30_000;
const MOST_MARKS = 1_000;
const MOST_CELLS = 5_000;

/** Parsing takes more than linear time on some texts, and a page must not hang on one. */
function isSlowToParse(text: string): boolean {
  if (text.length > LONGEST_PARSED || /^[ \t>*+\-\d.)]{200}/m.test(text)) return true;
  let [pairs, cells] = [0, 0];
  for (const block of text.split(/\n[ \t\r]*\n/)) {
    // Each mark is tried against those before it in its paragraph.
    pairs += (block.match(/[*~\]]|(?<![a-z\d])_|_(?![a-z\d])/gi)?.length ?? 0) ** 2;
    // Every line of a table is filled up to the width of its rule.
    const lines = block.split(/\r\n?|\n/);
    const rules = lines.filter((line) => /^[\s>|:-]+$/.test(line));
    cells += lines.length * Math.max(0, ...rules.map((rule) => rule.split("|").length - 1));
  }
  return pairs > MOST_MARKS ** 2 || cells > MOST_CELLS;
}

/** Only an absolute link to a page or a mailbox is one. It shows where it leads when pointed at. */
function Outward({ href = "", children }: { href?: string; children?: ReactNode }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function textOf(node: NonNullable<ExtraProps["node"]>["children"][number] | undefined): string {
  if (node?.type === "element") return node.children.map(textOf).join("");
  return node?.type === "text" ? node.value : "";
}

// A text's own headings are no part of the page's outline.
function Heading({ node, children }: ExtraProps & { children?: ReactNode }) {
  return <p className={`heading ${node?.tagName}`}>{children}</p>;
}

const COMPONENTS: Components = {
  a: Outward,
  // Fetching an image would tell its host what was read, and can carry a secret in its URL.
  img: ({ src, alt }) => (
    <Outward href={src}>{`[${t("image", "이미지")}: ${alt || src || ""}]`}</Outward>
  ),
  pre: ({ node }) => <Code whole>{textOf(node).replace(/\n$/, "")}</Code>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div className="scroll-x" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, Heading])),
};

/** What a model or a person wrote. HTML in it is shown as the text that it is. */
export const Markdown = memo(function Markdown({ children }: { children: string }) {
  if (isSlowToParse(children)) return <div className="text">{children}</div>;
  return (
    <div className="markdown">
      <ReactMarkdown
        // In Korean, 3~5 is a range.
        remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkCjkFriendly, remarkBreaks]}
        components={COMPONENTS}
      >
        {children}
      </ReactMarkdown>
    </div>
  );
});

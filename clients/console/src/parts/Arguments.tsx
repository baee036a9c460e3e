import { t } from "@/lib/language";

// Characters that hide or reorder what is around them. Joiners stay, as emoji and scripts need them.
const INVISIBLE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu;

export function visible(text: string): string {
  return text.replace(INVISIBLE, (each) => `\\u{${each.codePointAt(0)?.toString(16)}}`);
}

/** JSON.parse would round a long number, such as an id, so each keeps its own digits. */
export function parseExactly(json: string): Record<string, unknown> {
  const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };
  return JSON.parse(json || "{}", (_, value: unknown, context?: { source: string }) =>
    typeof value === "number" && context && rawJSON ? rawJSON(context.source) : value,
  );
}

/** The arguments of a tool call. A person approves exactly these, so none is cut or hidden. */
export function Arguments({ call }: { call: { argumentsJson: string; summary?: string } }) {
  if (call.summary) return <Summary text={visible(call.summary)} />;
  const entries = Object.entries(parseExactly(call.argumentsJson));
  if (!entries.length) return <p className="muted">{t("No arguments", "인자 없음")}</p>;
  return (
    <dl className="arguments">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{visible(name)}</dt>
          <dd className="mono text">
            {visible(typeof value === "string" ? value : JSON.stringify(value, null, 2))}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A plan or a schedule. The service indents its parts, and puts | before a model's own lines. */
function Summary({ text }: { text: string }) {
  return (
    <div className="arguments summary text">
      {text.split("\n").map((line, index) => {
        const [, indent, bar, words] = /^( {3})?(\| ?)?(.*)$/s.exec(line) ?? [];
        const kind = bar ? "quote" : indent ? "detail" : /^\d+\. /.test(line) && "step";
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: the lines never move
          <p key={index} data-kind={kind} data-indented={!!indent}>
            {words}
          </p>
        );
      })}
    </div>
  );
}

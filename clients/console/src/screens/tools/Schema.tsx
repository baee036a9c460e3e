import { useMemo } from "react";
import { setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { parseExactly } from "@/parts/Arguments";
import { Code } from "@/ui/Code";
import { Section } from "@/ui/Page";

const MOST_LEVELS = 4;
const MOST_VALUES = 30;

// A source's schema is not checked keyword by keyword, so any value may have any shape.
type Node = Record<string, unknown>;

function asNode(value: unknown): Node {
  return value && typeof value === "object" && !Array.isArray(value) ? (value as Node) : {};
}

function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** A tool's arguments, as a list for people or as their JSON Schema. */
export function Schema({ json }: { json: string }) {
  const asSchema = useParameters().view === "schema";
  const root = useMemo(() => parseExactly(json), [json]);
  const choice = (view: string, label: string) => (
    <button
      type="button"
      aria-pressed={asSchema === !!view}
      onClick={() => setParameters({ view })}
    >
      {label}
    </button>
  );
  const views = (
    <div className="tabs">
      {choice("", t("List", "목록"))}
      {choice("schema", t("Schema", "스키마"))}
    </div>
  );
  return (
    <Section title={t("Arguments", "인자")} level={3} actions={views}>
      {asSchema ? (
        <Code whole>{JSON.stringify(root, null, 2)}</Code>
      ) : fieldsOf(root, root).length ? (
        <Fields parent={root} root={root} level={1} />
      ) : (
        <p className="muted">{t("It declares no arguments.", "정해진 인자가 없습니다.")}</p>
      )}
    </Section>
  );
}

/** The schema with what its `$ref` names, and without a wrapper that only lets it be null. */
function resolve(value: unknown, root: Node): Node {
  const own = asNode(value);
  const others = asList(own.anyOf ?? own.oneOf).filter((each) => asNode(each).type !== "null");
  const node = others.length === 1 ? { ...asNode(others[0]), ...own } : own;
  if (typeof node.$ref !== "string") return node;
  const steps = node.$ref.split("/").slice(1);
  const named = steps.reduce((parent, step) => asNode(parent[step]), root);
  return { ...named, ...node };
}

/** Those of an object or of a list's items, the required ones first. */
function fieldsOf(parent: Node, root: Node) {
  const object = parent.items ? resolve(parent.items, root) : parent;
  const parts = [object, ...asList(object.allOf).map((each) => resolve(each, root))];
  const required = parts.flatMap((part) => asList(part.required));
  const properties = new Map(parts.flatMap((part) => Object.entries(asNode(part.properties))));
  return [...properties]
    .map(([name, value]) => ({
      name,
      node: resolve(value, root),
      required: required.includes(name),
    }))
    .sort((one, other) => Number(other.required) - Number(one.required));
}

function typeNames(node: Node, root: Node, level = 1): string[] {
  if (level > MOST_LEVELS) return [];
  const inner = (value: unknown) => typeNames(resolve(value, root), root, level + 1);
  const names: Record<string, string> = {
    string: t("text", "문자열"),
    integer: t("whole number", "정수"),
    number: t("number", "숫자"),
    boolean: t("true or false", "참/거짓"),
    object: t("object", "객체"),
    array: t("list", "목록"),
  };
  const own = [node.type].flat().flatMap((type) => {
    const items = type === "array" ? inner(node.items).join(", ") : "";
    const name = Object.hasOwn(names, String(type)) ? names[String(type)] : undefined;
    return name ? [items ? `${name} (${items})` : name] : [];
  });
  return [...new Set([...own, ...asList(node.anyOf ?? node.oneOf).flatMap(inner)])];
}

function Fields({ parent, root, level }: { parent: Node; root: Node; level: number }) {
  const fields = fieldsOf(parent, root);
  if (!fields.length) return null;
  if (level > MOST_LEVELS) {
    return <p className="muted small">{t("See the schema.", "스키마를 참고해 주세요.")}</p>;
  }
  return (
    <ul className="tools-fields">
      {fields.map(({ name, node, required }) => (
        <li key={name}>
          <p className="tools-field">
            <code className="strong">{name}</code>
            <span className="muted small">
              {typeNames(node, root).join(t(" or ", " 또는 ")) || t("any value", "모든 값")}
              {typeof node.format === "string" && ` · ${node.format}`}
            </span>
            {required && <span className="tools-required small">{t("required", "필수")}</span>}
          </p>
          {typeof node.description === "string" && <p className="muted text">{node.description}</p>}
          <Values
            label={t("One of", "가능한 값")}
            values={asList(node.enum ?? asNode(node.items).enum)}
          />
          <Values
            label={t("Default", "기본값")}
            values={node.default == null ? [] : [node.default]}
          />
          {/* A schema may contain itself, so what a `$ref` names is opened only near the top. */}
          <Fields parent={node} root={root} level={refers(node) ? level + 3 : level + 1} />
        </li>
      ))}
    </ul>
  );
}

function refers(node: Node): boolean {
  return "$ref" in node || "$ref" in resolve(node.items, {});
}

function Values({ label, values }: { label: string; values: unknown[] }) {
  if (!values.length) return null;
  const texts = values.map((each) =>
    each && typeof each === "string" ? each : JSON.stringify(each),
  );
  const shown = texts.slice(0, MOST_VALUES).join(", ");
  return (
    <p className="muted small text">
      {label}: <code>{texts.length > MOST_VALUES ? `${shown}, …` : shown}</code>
    </p>
  );
}

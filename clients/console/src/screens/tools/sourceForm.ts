// The values of a source's form, and the requests that they make.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Source, SourceSchema } from "hivecorp-client/tools";
import { owner } from "@/lib/draft";
import type { Form } from "@/lib/form";
import { t } from "@/lib/language";
import { Store } from "@/lib/store";
import { type CredentialValues, toCredential } from "./credentials";

export type SourceKind = "openapi" | "url" | "server";

/** Whether Hive sends it requests. The others have nothing to edit here. */
export function isCalled({ kind }: Source): boolean {
  return kind.case === "openapi" || kind.case === "mcp";
}

export function sourceValues(source: Source | undefined) {
  const mcp = source?.kind.case === "mcp" ? source.kind.value.transport : undefined;
  return {
    id: source?.id ?? "",
    kind: (mcp?.case ?? "openapi") as SourceKind,
    /** A short document, typed or pasted. */
    document: "",
    /** Or the name under which a file or a long paste is held. */
    heldName: "",
    baseUrl: source?.kind.case === "openapi" ? source.kind.value.baseUrl : "",
    url: mcp?.case === "url" ? mcp.value : "",
    server: mcp?.case === "server" ? mcp.value : "",
    keepsCredentials: source?.hasCredential ?? false,
    /** Each is the JSON of CredentialValues. */
    credentials: [] as string[],
    fixedHeaders: toLines(source?.fixedHeaders, ": "),
    fixedArguments: toLines(source?.fixedArguments, "="),
  };
}

export type SourceForm = Form<ReturnType<typeof sourceValues>>;

/** The documents that are too large for a draft, by source; "" is a new one. A reload drops them. */
export const heldDocuments = new Store(new Map<string, string>());
owner.subscribe(() => heldDocuments.set(new Map()));

export function holdDocument(form: SourceForm, text: string | undefined): void {
  const held = new Map(heldDocuments.get());
  if (text === undefined) held.delete(form.saved.id);
  else held.set(form.saved.id, text);
  heldDocuments.set(held);
}

export function credentialsOf(form: SourceForm): CredentialValues[] {
  return form.values.credentials.map((json) => JSON.parse(json));
}

function toLines(pairs: Record<string, string> = {}, separator: string): string {
  return Object.entries(pairs)
    .map((pair) => pair.join(separator))
    .sort()
    .join("\n");
}

function fromLines(text: string, separator: string, example: string): Record<string, string> {
  const pairs = new Map<string, string>();
  for (const line of text.split("\n").filter((each) => each.trim())) {
    const [head = "", ...rest] = line.split(separator);
    const name = head.trim();
    if (!(name && rest.length)) {
      throw new Error(
        t(`Write “${line}” as “${example}”.`, `“${line}” 줄을 “${example}” 형식으로 써 주세요.`),
      );
    }
    if (pairs.has(name)) {
      throw new Error(
        t(
          `${name} is given twice; keep one.`,
          `${name} 항목이 두 번 있습니다. 하나만 남겨 주세요.`,
        ),
      );
    }
    pairs.set(name, rest.join(separator).trim());
  }
  return Object.fromEntries(pairs);
}

function documentOf(form: SourceForm): string {
  const { heldName, document } = form.values;
  const text = heldName ? heldDocuments.get().get(form.saved.id) : document.trim() && document;
  if (text === undefined || !(text || form.saved.id)) {
    throw new Error(
      t(
        "Choose the OpenAPI document's file, or paste it.",
        "OpenAPI 문서 파일을 선택하거나 붙여 넣어 주세요.",
      ),
    );
  }
  return text;
}

export function toSource(form: SourceForm): MessageInitShape<typeof SourceSchema> {
  const { values } = form;
  const { kind } = values;
  const source = { id: values.id.trim(), etag: form.etag, requireTools: true };
  const reached = kind !== "server" && {
    credentials: values.keepsCredentials ? [] : credentialsOf(form).map(toCredential),
    fixedHeaders: fromLines(values.fixedHeaders, ":", "Name: value"),
  };
  if (kind !== "openapi") {
    const transport = { case: kind, value: values[kind].trim() };
    return { ...source, ...reached, kind: { case: "mcp", value: { transport } } };
  }
  return {
    ...source,
    ...reached,
    kind: { case: kind, value: { document: documentOf(form), baseUrl: values.baseUrl.trim() } },
    fixedArguments: fromLines(values.fixedArguments, "=", "name=value"),
  };
}

/** The paths of an update's mask. */
export function changedPaths(form: SourceForm): string[] {
  const { kind, keepsCredentials } = form.values;
  const credentials = keepsCredentials ? [] : ["credentials"];
  const paths = {
    id: [],
    // Only between the two ways to an MCP server. A local one takes no credential or header.
    kind: kind === "server" ? ["mcp", "credentials", "fixed_headers"] : ["mcp"],
    document: ["openapi.document"],
    heldName: ["openapi.document"],
    baseUrl: ["openapi.base_url"],
    url: ["mcp"],
    server: ["mcp"],
    keepsCredentials: credentials,
    credentials,
    fixedHeaders: ["fixed_headers"],
    fixedArguments: ["fixed_arguments"],
  };
  return [...new Set(form.changed.flatMap((field) => paths[field]))];
}

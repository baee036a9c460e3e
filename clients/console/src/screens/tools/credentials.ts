// A credential as a form holds it.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Credential, Credential_Kind, type CredentialSchema } from "hivecorp-client/tools";
import { t } from "@/lib/language";

/** How a secret is sent. `auto` is for git, and `key` is wherever an OpenAPI document says. */
export type Way = "auto" | "bearer" | "basic" | "key" | "header" | "query" | "parameter" | "oauth";

export const BLANK = {
  secret: "",
  way: "bearer" as Way,
  /** The name of the header or parameter. */
  place: "",
  prefix: "",
  clientId: "",
  tokenUrl: "",
  scopes: "",
  audience: "",
};

export type CredentialValues = typeof BLANK;

export function wayLabel(way: Way): string {
  return {
    auto: t("As the origin takes it", "원격이 받는 방식대로"),
    bearer: t("Bearer token", "Bearer 토큰"),
    basic: t("Basic (user:password)", "Basic (user:password)"),
    key: t("API key, as the document says", "API 키 (문서에 적힌 위치)"),
    header: t("API key in a header", "API 키 (헤더)"),
    query: t("API key in the query", "API 키 (쿼리)"),
    parameter: t("API key in a parameter or field", "API 키 (매개변수 또는 필드)"),
    oauth: t("OAuth client secret", "OAuth 클라이언트 시크릿"),
  }[way];
}

export function toCredential(values: CredentialValues): MessageInitShape<typeof CredentialSchema> {
  const { way } = values;
  const secret = values.secret.trim();
  switch (way) {
    case "auto":
      return { secret };
    case "bearer":
      return { secret, kind: Credential_Kind.BEARER };
    case "basic":
      return { secret, kind: Credential_Kind.BASIC };
    case "key":
      return { secret, kind: Credential_Kind.API_KEY };
    case "oauth":
      return {
        secret,
        kind: Credential_Kind.OAUTH_CLIENT,
        clientId: values.clientId.trim(),
        tokenUrl: values.tokenUrl.trim(),
        scopes: values.scopes.split(/[\s,]+/).filter(Boolean),
        audience: values.audience.trim(),
      };
    default:
      return {
        secret,
        kind: Credential_Kind.API_KEY,
        place: { case: way, value: values.place.trim() },
        // It may end in a space, as in "Token ".
        prefix: way === "header" ? values.prefix : "",
      };
  }
}

/** That of a repository. A source's can't be read back. */
export function fromCredential(credential: Credential | undefined): CredentialValues {
  const { secret = "", prefix = "", kind, place } = credential ?? {};
  if (kind === Credential_Kind.BASIC) return { ...BLANK, secret, way: "basic" };
  if (place?.case) return { ...BLANK, secret, way: place.case, place: place.value, prefix };
  return { ...BLANK, secret, way: kind ? "bearer" : "auto" };
}

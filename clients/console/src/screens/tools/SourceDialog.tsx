import type { Source } from "hivecorp-client/tools";
import { useRef } from "react";
import { call, rpc } from "@/api/calls";
import { setParameters } from "@/lib/address";
import { useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, type Option, SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { CredentialList } from "./CredentialFields";
import type { Way } from "./credentials";
import { DocumentField } from "./DocumentField";
import { forgetFailures, Progress, slowly } from "./slow";
import {
  changedPaths,
  credentialsOf,
  holdDocument,
  type SourceForm,
  sourceValues,
  toSource,
} from "./sourceForm";

const API_WAYS: Way[] = ["bearer", "basic", "key", "header", "query", "parameter", "oauth"];
const MCP_WAYS: Way[] = ["bearer", "basic", "header", "query", "oauth"];

/** Edits a source or, given none, adds one. Then its drawer shows what was imported. */
export function SourceDialog({ source }: { source?: Source }) {
  const form = useForm(["source", source?.id ?? ""], sourceValues(source), source?.etag);
  const opened = useRef(source?.id);
  const { kind } = form.values;
  const id = form.values.id.trim();

  const save = async () => {
    const given = toSource(form);
    const saving = source
      ? call(rpc.updateSource, { source: given, updateMask: { paths: changedPaths(form) } })
      : call(rpc.createSource, { source: given });
    opened.current = (await slowly("source", id, saving)).id;
    holdDocument(form, undefined);
  };
  const close = () => {
    forgetFailures();
    setParameters({ edit: undefined, id: opened.current });
  };

  const kinds: Option[] = [
    ["openapi", t("OpenAPI document", "OpenAPI 문서")],
    ["url", t("MCP server at a URL", "MCP 서버 (URL)")],
    ["server", t("Local MCP server", "로컬 MCP 서버")],
  ];
  return (
    <FormDialog
      title={source ? t(`Edit ${id}`, `${id} 수정`) : t("Add source", "소스 추가")}
      form={form}
      verb={source ? t("Save and sync", "저장하고 동기화") : t("Import", "가져오기")}
      save={save}
      done={source ? t("Saved", "저장했습니다") : t(`Imported ${id}`, `${id} 소스를 가져왔습니다`)}
      onClose={close}
    >
      {source?.kind.case !== "openapi" && (
        <div className="columns">
          {!source && (
            <TextField
              form={form}
              name="id"
              label={t("Name", "이름")}
              required
              maxLength={32}
              {...VERBATIM}
              hint={t(
                "Begins its tools' names, as in shop__getOrder.",
                "shop__getOrder처럼 도구 이름 앞에 붙습니다.",
              )}
            />
          )}
          <SelectField
            form={form}
            name="kind"
            label={t("Kind", "종류")}
            options={source ? kinds.slice(1) : kinds}
          />
        </div>
      )}
      {kind === "openapi" && <DocumentField form={form} />}
      <Address form={form} />
      {kind !== "server" && <Requests form={form} />}
      <Progress kind="source" id={id} />
    </FormDialog>
  );
}

function Address({ form }: { form: SourceForm }) {
  switch (form.values.kind) {
    case "openapi":
      return (
        <TextField
          form={form}
          name="baseUrl"
          label={t("Base URL", "기본 URL")}
          placeholder="https://shop.example/v1"
          inputMode="url"
          {...VERBATIM}
          hint={t(
            "If empty, the document's first server. With neither, its tools can't run.",
            "비우면 문서의 첫 번째 서버를 씁니다. 둘 다 없으면 도구를 실행할 수 없습니다.",
          )}
        />
      );
    case "url":
      return (
        <TextField
          form={form}
          name="url"
          label="URL"
          required
          placeholder="https://wiki.example/mcp"
          inputMode="url"
          {...VERBATIM}
          hint={t("Its streamable HTTP or SSE endpoint.", "Streamable HTTP 또는 SSE 주소입니다.")}
        />
      );
    case "server":
      return (
        <TextField
          form={form}
          name="server"
          label={t("Server", "서버")}
          required
          {...VERBATIM}
          hint={t(
            "The name of a stdio server that whoever runs Hive has put in HIVE_MCP_SERVERS.",
            "Hive 운영자가 HIVE_MCP_SERVERS에 정의한 stdio 서버의 이름입니다.",
          )}
        />
      );
  }
}

/** What goes with each request to the source. */
function Requests({ form }: { form: SourceForm }) {
  const isApi = form.values.kind === "openapi";
  const { keepsCredentials } = form.values;
  return (
    <>
      {form.saved.keepsCredentials && (
        <CheckField
          form={form}
          name="keepsCredentials"
          label={t("Keep its credentials", "기존 인증 정보 유지")}
          hint={
            keepsCredentials
              ? t(
                  "They can't be read back. To move to another host, give them again.",
                  "저장된 인증 정보는 다시 볼 수 없습니다. 다른 호스트로 옮기려면 다시 입력해 주세요.",
                )
              : t(
                  "Those below replace them all. With none below, it has none.",
                  "아래 내용으로 모두 바뀝니다. 아래가 비어 있으면 인증 정보가 없어집니다.",
                )
          }
        />
      )}
      {!keepsCredentials && (
        <CredentialList
          list={credentialsOf(form)}
          ways={isApi ? API_WAYS : MCP_WAYS}
          onChange={(list) => form.set({ credentials: list.map((each) => JSON.stringify(each)) })}
        />
      )}
      <div className="columns">
        <TextArea
          form={form}
          name="fixedHeaders"
          label={t("Fixed headers", "고정 헤더")}
          className="mono short"
          placeholder="From: ops@acme.example"
          {...VERBATIM}
          hint={t(
            "One on each line, for every request. They are stored as they are, so no secrets.",
            "한 줄에 하나씩, 모든 요청에 붙습니다. 그대로 저장되니 시크릿은 넣지 마세요.",
          )}
        />
        {isApi && (
          <TextArea
            form={form}
            name="fixedArguments"
            label={t("Fixed arguments", "고정 인자")}
            className="mono short"
            placeholder="owner=acme"
            {...VERBATIM}
            hint={t(
              "One on each line. Each fills every argument of that name, so agents can't set it.",
              "한 줄에 하나씩, 같은 이름의 인자를 모두 채웁니다. 에이전트는 바꿀 수 없습니다.",
            )}
          />
        )}
      </div>
    </>
  );
}

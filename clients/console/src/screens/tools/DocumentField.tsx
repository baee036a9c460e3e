import { FileJson, Upload, X } from "lucide-react";
import { type ClipboardEvent, type DragEvent, useRef, useState } from "react";
import { readText } from "@/lib/files";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { useStore } from "@/lib/store";
import { Button, IconButton } from "@/ui/Button";
import { TextArea } from "@/ui/fields";
import { Failure } from "@/ui/states";
import { heldDocuments, holdDocument, type SourceForm } from "./sourceForm";

const MOST_TYPED_CHARACTERS = 20_000;

/** A source's id from its file's name: `shop` from shop.openapi.json. */
function idFrom(fileName: string): string {
  const words = (fileName.split(".")[0] ?? "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const own = words.filter((word) => !["openapi", "swagger"].includes(word));
  return own.join("-").slice(0, 32);
}

/** An OpenAPI document: chosen, dropped or pasted. */
export function DocumentField({ form }: { form: SourceForm }) {
  const picker = useRef<HTMLInputElement>(null);
  const [error, setError] = useState<Error>();
  const { heldName } = form.values;
  const stored = useStore(heldDocuments).get(form.saved.id);
  const held = heldName ? stored : undefined;
  // A file takes a moment to read, and what is typed meanwhile must stay.
  const latest = useRef(form);
  latest.current = form;

  const hold = (name: string, text: string | undefined, id = "") => {
    const { set, values } = latest.current;
    holdDocument(form, text);
    set({ heldName: name, document: "", id: values.id || id });
    setError(undefined);
  };
  const read = (file: File | undefined) =>
    file && readText(file).then((text) => hold(file.name, text, idFrom(file.name)), setError);
  const onPaste = (event: ClipboardEvent) => {
    const text = event.clipboardData.getData("text");
    if (text.length <= MOST_TYPED_CHARACTERS) return;
    event.preventDefault();
    hold(t("Pasted text", "붙여 넣은 문서"), text);
  };
  const onDrop = (event: DragEvent) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    void read(file);
  };

  const label = form.saved.id
    ? t("New version of the document", "문서의 새 버전")
    : t("OpenAPI document", "OpenAPI 문서");
  return (
    <fieldset
      className="stack tight"
      onDragOver={(event) => event.preventDefault()}
      onDrop={onDrop}
    >
      {held === undefined ? (
        <TextArea
          form={form}
          name="document"
          label={label}
          className="mono tools-document"
          spellCheck={false}
          placeholder={t(
            "Paste JSON or YAML, or drop a file here",
            "JSON이나 YAML을 붙여 넣거나 파일을 끌어다 놓아 주세요",
          )}
          onPaste={onPaste}
          onChange={(event) => form.set({ document: event.target.value, heldName: "" })}
          hint={
            heldName
              ? t(
                  `After a reload, give “${heldName}” again.`,
                  `새로 고쳤으므로 “${heldName}” 문서를 다시 넣어 주세요.`,
                )
              : form.saved.id &&
                t("If empty, the stored one stays.", "비워 두면 저장된 문서를 그대로 씁니다.")
          }
        />
      ) : (
        <div className="field">
          <p className="tools-label">{label}</p>
          <div className="tools-held">
            <FileJson aria-hidden />
            <span className="strong truncate">{heldName}</span>
            <span className="grow muted small number">
              {t(plural(held.length, "character"), `${formatNumber(held.length)}자`)}
            </span>
            <IconButton
              small
              icon={X}
              label={t("Remove the document", "문서 제거")}
              onClick={() => hold("", undefined)}
            />
          </div>
        </div>
      )}
      <div className="cluster">
        <Button small icon={Upload} onClick={() => picker.current?.click()}>
          {t("Choose a file", "파일 선택")}
        </Button>
        <span className="hint grow tools-beside">
          {t(
            "OpenAPI 3 or Swagger 2. For one that is split into files, use “hive sources”.",
            "OpenAPI 3 또는 Swagger 2. 여러 파일로 나뉜 문서는 “hive sources” 명령을 사용해 주세요.",
          )}
        </span>
      </div>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={(event) => {
          void read(event.target.files?.[0]);
          // So that choosing the same file again reads it again.
          event.target.value = "";
        }}
      />
      <Failure error={error} />
    </fieldset>
  );
}

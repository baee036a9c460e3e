import { useQuery } from "@tanstack/react-query";
import type { Memory } from "hivecorp-client/memory";
import { Check, CircleAlert, FileText, LoaderCircle, type LucideIcon, X } from "lucide-react";
import { useId } from "react";
import { useRights } from "@/api/caller";
import { to } from "@/lib/address";
import { readText, UnknownEncoding } from "@/lib/files";
import { t } from "@/lib/language";
import { MemoryTypeBadge } from "@/parts/labels";
import { Badge, type Tone } from "@/ui/Badge";
import { Button, IconButton } from "@/ui/Button";
import { describeError } from "@/ui/states";
import { limitedTo, mayChange } from "./access";
import type { Earlier, PlacedNote } from "./notes";
import { nameOf, oneLine, ScopeBadges } from "./summary";

export type Outcome =
  | Earlier
  | { kind: "adding" }
  | { kind: "added" | "replaced"; memory: Memory }
  | { kind: "failed"; error: Error };

interface FileRowProps {
  file: File;
  note: PlacedNote | undefined;
  /** Why it can't be added as it is. */
  fault: Error | null | undefined;
  outcome: Outcome | undefined;
  encoding: string | undefined;
  onEncoding(encoding: string): void;
  onStore(replaced?: Memory): void;
  onRemove: (() => void) | undefined;
}

export function FileRow(props: FileRowProps) {
  const { file, note, fault, outcome, encoding, onEncoding, onStore, onRemove } = props;
  const name = file.name.normalize("NFC");
  const asksEncoding = fault instanceof UnknownEncoding;
  const error = outcome?.kind === "failed" ? outcome.error : !asksEncoding && fault;
  const asks = outcome?.kind === "version" || outcome?.kind === "elsewhere";
  const stored = outcome && "memory" in outcome && !asks ? outcome.memory : undefined;
  let [Icon, tone]: [LucideIcon, Tone] = [FileText, "neutral"];
  if (stored) [Icon, tone] = [Check, "good"];
  else if (outcome?.kind === "adding") Icon = LoaderCircle;
  else if (error || asks || asksEncoding) [Icon, tone] = [CircleAlert, error ? "bad" : "waiting"];
  const shown = stored ?? note;

  return (
    <li className={`tone-${tone}`} aria-label={name}>
      <Icon aria-hidden className={Icon === LoaderCircle ? "spin" : undefined} />
      <div className="grow stack tight">
        <div className="memory-file-name">
          <span className="grow strong truncate">{name}</span>
          <span role="status">{stored && <Badge tone="good">{doneLabel(outcome)}</Badge>}</span>
          {onRemove && !stored && (
            <IconButton
              small
              icon={X}
              label={t(`Leave out ${name}`, `${name} 제외`)}
              onClick={onRemove}
            />
          )}
        </div>
        {(asksEncoding || (encoding && !outcome)) && (
          <Encodings file={file} chosen={encoding} onChoose={onEncoding} />
        )}
        {shown && (
          <div className="memory-file-name">
            <MemoryTypeBadge type={shown.type} />
            <ScopeBadges scope={shown} />
            {!shown.roomId && !limitedTo(shown).length && (
              <Badge>{t("Everyone", "모두에게")}</Badge>
            )}
            <span className="muted truncate">
              {shown.title} — {oneLine(shown.content, 120)}
            </span>
          </div>
        )}
        {note && note.unused.length > 0 && (
          <p className="muted small">
            {t(
              `Kept as text, and not used as a setting: ${note.unused.join(", ")}.`,
              `설정으로 쓰이지 않고 본문에 남는 항목: ${note.unused.join(", ")}`,
            )}
          </p>
        )}
        {error && !stored && (
          <p className="memory-fault text" role="alert">
            {describeError(error)}
          </p>
        )}
        {asks && <Question earlier={outcome} onStore={onStore} />}
      </div>
    </li>
  );
}

function doneLabel(outcome: Outcome | undefined): string {
  if (outcome?.kind === "same") return t("Already there", "이미 있음");
  if (outcome?.kind === "replaced") return t("Replaced the old version", "이전 버전을 대체함");
  return t("Added", "추가됨");
}

function Question({ earlier, onStore }: { earlier: Earlier; onStore(replaced?: Memory): void }) {
  const { kind, memory } = earlier;
  const replaceable = mayChange(useRights(), memory) && kind === "version";
  return (
    <>
      <p role="status">
        {kind === "version"
          ? t(
              "Not added yet. Another version is stored: ",
              "아직 추가하지 않았습니다. 다른 버전이 있습니다: ",
            )
          : t(
              "Not added yet. It is stored for another room or other roles, who will keep that copy: ",
              "아직 추가하지 않았습니다. 다른 대화방이나 역할용으로 이미 저장되어 있고, 그 기억은 그대로 남습니다: ",
            )}
        {/* In a tab of its own, as this one holds the files. */}
        <a href={to.memory(memory.id)} target="_blank" rel="noopener">
          {nameOf(memory)}
        </a>
      </p>
      <div className="cluster">
        {replaceable && (
          <Button small onClick={() => onStore(memory)}>
            {t("Replace it", "대체")}
          </Button>
        )}
        <Button small onClick={() => onStore()}>
          {t("Keep both", "둘 다 유지")}
        </Button>
      </div>
    </>
  );
}

function legacyEncodings(): [encoding: string, label: string][] {
  return [
    ["euc-kr", t("Korean (CP949)", "한국어 (CP949)")],
    ["windows-1252", t("Western", "서유럽어")],
    ["shift_jis", t("Japanese", "일본어")],
    ["gb18030", t("Chinese", "중국어")],
    ["windows-1251", t("Cyrillic", "키릴 문자")],
  ];
}

/** The file's first words outside ASCII, in each encoding that it is valid in. */
async function samples(file: File): Promise<Record<string, string>> {
  const read = legacyEncodings().map(async ([encoding]) => {
    const text = await readText(file, encoding).catch(() => "");
    const start = Math.max(0, text.search(/\P{ASCII}/u) - 10);
    return [encoding, text.slice(start, start + 100).replace(/\s+/g, " ")];
  });
  return Object.fromEntries(await Promise.all(read));
}

function Encodings(props: { file: File; chosen?: string; onChoose(encoding: string): void }) {
  const group = useId();
  const { data = {} } = useQuery({
    queryKey: ["samples", group],
    queryFn: () => samples(props.file),
    staleTime: "static",
  });
  return (
    <fieldset className="memory-choices">
      <legend>
        {t(
          "It is not in UTF-8. Choose the line that reads right or, if none does, save it as UTF-8.",
          "UTF-8 파일이 아닙니다. 제대로 읽히는 줄을 선택해 주세요. 없다면 UTF-8로 다시 저장해 주세요.",
        )}
      </legend>
      {legacyEncodings()
        .filter(([encoding]) => data[encoding])
        .map(([encoding, label]) => (
          <label key={encoding} className="check">
            <input
              type="radio"
              name={group}
              checked={props.chosen === encoding}
              onChange={() => props.onChoose(encoding)}
            />
            <span className="grow truncate">{data[encoding]}</span>
            <span className="muted small">{label}</span>
          </label>
        ))}
    </fieldset>
  );
}

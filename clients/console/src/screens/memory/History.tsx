import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Memory } from "hivecorp-client/memory";
import { useMemo } from "react";
import { Link } from "@/lib/address";
import { formatTime } from "@/lib/format";
import { t } from "@/lib/language";
import { memoryTypeLabel } from "@/parts/labels";
import { Badge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Facts } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { diff, type Piece } from "./diff";
import { drawerOf, nameOf, oneLine, tagsOf } from "./summary";
import { archivedNote, type Chain, useChain } from "./versions";

/** How much unchanged text is shown on each side of a change. */
const CONTEXT_CHARACTERS = 140;

export function History({ memory }: { memory: Memory }) {
  return (
    <Loaded from={useChain(memory)}>{(chain) => <Versions chain={chain} id={memory.id} />}</Loaded>
  );
}

function Versions({ chain, id }: { chain: Chain; id: string }) {
  const { versions, hasNewer, before } = chain;
  const further = (from: Memory | undefined, label: string) => (
    <div>
      <LinkButton small href={drawerOf(from?.id ?? id, "history")}>
        {label}
      </LinkButton>
    </div>
  );
  return (
    <>
      {hasNewer && further(versions[0], t("Newer versions", "이후 버전"))}
      <ol className="memory-history" aria-label={t("Versions", "버전")}>
        {versions.map((version) => (
          <Version
            key={version.id}
            version={version}
            replaced={versions.find((each) => each.id === version.supersedes)}
            isOpen={version.id === id}
          />
        ))}
      </ol>
      {before === "more" && further(versions.at(-1), t("Older versions", "이전 버전"))}
      <p className="muted small">
        {before === "gone" &&
          t(
            "The version before these was deleted, or your token can't read it. ",
            "이보다 앞선 버전은 삭제되었거나 이 토큰으로 읽을 수 없습니다. ",
          )}
        {t(
          "Superseding a memory keeps its old version here. Editing changes it in place.",
          "기억을 대체하면 이전 버전이 여기에 남습니다. 수정은 이전 내용을 남기지 않습니다.",
        )}
      </p>
    </>
  );
}

function Version(props: { version: Memory; replaced: Memory | undefined; isOpen: boolean }) {
  const { version, replaced, isOpen } = props;
  const { createTime, updateTime, archived } = version;
  const wasChanged = createTime && updateTime && timestampMs(updateTime) > timestampMs(createTime);
  const changed = wasChanged && formatTime(updateTime);
  const events = [
    version.principal,
    createTime && formatTime(createTime),
    archived ? archivedNote(version) : changed && t(`Changed ${changed}`, `${changed} 변경`),
  ];
  return (
    <li aria-current={isOpen} data-archived={archived}>
      <div className="cluster">
        <Link href={drawerOf(version.id)} className="strong clamp">
          {nameOf(version)}
        </Link>
        {!archived && <Badge tone="good">{t("In use", "사용 중")}</Badge>}
        {isOpen && <Badge>{t("This one", "보고 있는 버전")}</Badge>}
      </div>
      <p className="muted small text">{events.filter(Boolean).join(" · ")}</p>
      <div className="memory-changes">
        {replaced ? <Changes from={replaced} to={version} /> : oneLine(version.content, 400)}
      </div>
    </li>
  );
}

function Changes({ from, to }: { from: Memory; to: Memory }) {
  const pieces = useMemo(() => diff(from.content, to.content), [from.content, to.content]);
  const change = (value: (memory: Memory) => string) =>
    value(from) !== value(to) && (
      <>
        {value(from) && <del>{value(from)}</del>} {value(to) && <ins>{value(to)}</ins>}
      </>
    );
  return (
    <>
      <Facts
        facts={[
          [t("Title", "제목"), change((memory) => memory.title)],
          [t("Type", "유형"), change((memory) => memoryTypeLabel(memory.type)[0])],
          [t("Tags", "태그"), change((memory) => tagsOf(memory).join(", "))],
          [t("Source", "출처"), change((memory) => memory.source)],
        ]}
      />
      {from.content === to.content ? (
        <p className="muted">{t("The text is the same.", "내용은 같습니다.")}</p>
      ) : (
        <p className="text">{pieces.map(showPiece)}</p>
      )}
    </>
  );
}

function showPiece({ kind, text }: Piece, place: number, all: Piece[]) {
  if (kind === "removed") return <del key={place}>{text}</del>;
  if (kind === "added") return <ins key={place}>{text}</ins>;
  if (text.length < CONTEXT_CHARACTERS * 3) return text;
  const head = place > 0 ? text.slice(0, CONTEXT_CHARACTERS).replace(/\s\S{0,20}$/, " ") : "";
  const isLast = place === all.length - 1;
  const tail = isLast ? "" : text.slice(-CONTEXT_CHARACTERS).replace(/^\S{0,20}\s/, " ");
  return `${head}${head && tail ? "…\n\n…" : "…"}${tail}`.toWellFormed();
}

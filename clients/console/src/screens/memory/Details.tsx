import { type Memory, Memory_Level, Memory_Type } from "hivecorp-client/memory";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { address, Link, to } from "@/lib/address";
import { formatNumber, formatTime } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { MemoryTypeBadge } from "@/parts/labels";
import { Meter } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Markdown } from "@/ui/Markdown";
import { Facts, Section } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Time } from "@/ui/Time";
import { isStanding, limitedTo, mayChange } from "./access";
import { drawerOf, tagsOf } from "./summary";
import { archivedNote, replacing } from "./versions";

export function Details({ memory }: { memory: Memory }) {
  const changeable = mayChange(useRights(), memory);
  return (
    <>
      {memory.archived && <Archived memory={memory} />}
      <Markdown>{memory.content}</Markdown>
      <div className="memory-facts">
        <Section level={3} title={t("About", "정보")}>
          <About memory={memory} />
        </Section>
        <Section level={3} title={t("Use", "활용")}>
          <Use memory={memory} />
        </Section>
      </div>
      {!changeable && (
        <p className="muted small">
          {t(
            "Your token can read and link this memory, but not change it.",
            "이 토큰으로는 이 기억을 읽고 연결할 수 있지만 바꿀 수는 없습니다.",
          )}
        </p>
      )}
    </>
  );
}

function Archived({ memory }: { memory: Memory }) {
  const successor = useRpc(rpc.listMemories, replacing(memory.id)).data?.memories.at(-1);
  const open = successor && (
    <LinkButton small href={drawerOf(successor.id)}>
      {t("Open what replaced it", "대체한 기억 열기")}
    </LinkButton>
  );
  return (
    <Notice title={archivedNote(memory)} action={open}>
      {t("Agents and search no longer use it.", "에이전트와 검색에서 더는 쓰이지 않습니다.")}
    </Notice>
  );
}

function About({ memory }: { memory: Memory }) {
  const tags = tagsOf(memory).map((tag) => (
    <Link key={tag} href={address("/memory", { tag })} className="memory-tag truncate">
      {tag}
    </Link>
  ));
  const room = memory.roomId && (
    <Link href={address("/memory", { room: memory.roomId })}>{memory.roomId}</Link>
  );
  const proposal = /^proposal_[0-9a-f]{26}$/.test(memory.source) && (
    <Link href={to.proposal(memory.source)}>{t("Open the proposal", "제안 열기")}</Link>
  );
  return (
    <Facts
      facts={[
        [t("Type", "유형"), <MemoryTypeBadge key="type" type={memory.type} />],
        [t("Room", "대화방"), room || t("The whole company", "회사 전체")],
        [t("Roles", "역할"), limitedTo(memory).join(", ") || t("Every role", "모든 역할")],
        [t("Tags", "태그"), tags.length > 0 && <div className="memory-tags">{tags}</div>],
        [t("Source", "출처"), proposal || memory.source],
        [t("Stored by", "저장한 사람"), memory.principal],
        [t("Written", "작성"), memory.createTime && formatTime(memory.createTime)],
        [
          t("ID", "ID"),
          <span key="id" className="mono">
            {memory.id}
          </span>,
        ],
      ]}
    />
  );
}

function Use({ memory }: { memory: Memory }) {
  const { useCount, successCount, failureCount, vitality = 1 } = memory;
  const [good, bad] = [formatNumber(successCount), formatNumber(failureCount)];
  const fades = [Memory_Type.LESSON, Memory_Type.KNOWLEDGE].includes(memory.type);
  const life = (
    <span className="memory-vitality number">
      <Meter share={vitality} tone={vitality < 0.3 ? "bad" : "good"} />
      {Math.round(vitality * 100)}%
    </span>
  );
  const reach = isStanding(memory.type)
    ? t("Always", "항상")
    : t("When relevant", "관련이 있을 때");
  return (
    <Facts
      facts={[
        [t("Agents get it", "에이전트에 전달"), memory.archived ? t("Never", "안 함") : reach],
        [t("Level", "단계"), levelLabel(memory.level)],
        [
          t("Vitality", "활력"),
          fades && memory.level !== Memory_Level.L3 ? life : t("Never fades", "희미해지지 않음"),
        ],
        [
          t("Used", "사용"),
          useCount
            ? t(plural(useCount, "time"), `${formatNumber(useCount)}회`)
            : t("Not yet", "아직 없음"),
        ],
        [
          t("Ratings", "평가"),
          successCount + failureCount
            ? t(`${good} good, ${bad} bad`, `좋음 ${good}, 나쁨 ${bad}`)
            : t("None yet", "아직 없음"),
        ],
        [t("Last active", "마지막 활동"), <Time key="active" at={memory.activeTime} />],
      ]}
    />
  );
}

function levelLabel(level: Memory_Level): string {
  switch (level) {
    case Memory_Level.L1:
      return t("In use (L1)", "쓰이는 중 (L1)");
    case Memory_Level.L2:
      return t("Much used (L2)", "자주 쓰임 (L2)");
    case Memory_Level.L3:
      return t("Proven (L3)", "검증됨 (L3)");
    default:
      return t("New (L0)", "새 기억 (L0)");
  }
}

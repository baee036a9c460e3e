// What went into a prompt, and why.
import type { Recall, Recall_Memory } from "hivecorp-client/agent";
import { Memory_Type } from "hivecorp-client/memory";
import { type ReactNode, useState } from "react";
import { Link, to } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { MemoryTypeBadge, toolReason } from "@/parts/labels";
import { Button } from "@/ui/Button";
import { Time } from "@/ui/Time";
import { Remark } from "./Parts";

const SHOWN_AT_FIRST = 6;

export function Recalled({ recall }: { recall: Recall }) {
  const { standing, knowledge, messages, tools, recentMessages, omittedStanding } = recall;
  const size = formatNumber(recall.estimatedTokens);
  const hasMemories = standing.length + knowledge.length > 0;
  return (
    <div className="stack">
      {!hasMemories && (
        <p className="muted">
          {t("No memory bears on this message. ", "이 메시지와 관련된 기억이 없습니다. ")}
          <Link href="/memory">{t("Add what agents should know", "기억 추가하기")}</Link>
        </p>
      )}
      <Group
        title={t("Found by search", "검색으로 찾은 기억")}
        why={t("for this message, the best first", "이 메시지와 관련이 높은 순")}
        rows={knowledge.map((memory, index) => (
          <MemoryRow key={memory.id} memory={memory} rank={index + 1} />
        ))}
      />
      <Group
        title={t("Standing memories", "상시 기억")}
        why={t("in every prompt", "모든 프롬프트에 포함")}
        rows={standing.map((memory) => <MemoryRow key={memory.id} memory={memory} />)}
      />
      {omittedStanding > 0 && (
        <Remark>
          {t(
            `${plural(omittedStanding, "standing memory", "standing memories")} didn't fit. Archive some, or raise the agent's context tokens.`,
            `상시 기억 ${omittedStanding}개가 들어가지 못했습니다. 일부를 보관하거나 에이전트의 컨텍스트 토큰을 늘려 주세요.`,
          )}
        </Remark>
      )}
      <Group
        title={t("Older messages", "이전 메시지")}
        why={t("found by search in this room", "이 대화방에서 검색으로 찾음")}
        rows={messages.map(({ id, author, excerpt, createTime }) => (
          <li key={id}>
            <p className="grow clamp">
              <span className="strong">{author}</span> <span className="muted">{excerpt}</span>
            </p>
            <span className="muted small number">
              <Time at={createTime} />
            </span>
          </li>
        ))}
      />
      <Group
        title={t("Tools", "도구")}
        why={t("chosen for this message, the best first", "이 메시지에 맞게 고른 순")}
        rows={tools.map(({ name, reason }) => (
          <li key={name} className="chat-reason">
            <Link className="mono text" href={to.tool(name)}>
              {name}
            </Link>
            <span className="muted text">{toolReason(reason)}</span>
          </li>
        ))}
      />
      {recall.estimatedTokens > 0 && (
        <p className="muted small">
          {recentMessages > 0 &&
            t(
              `The prompt also has the ${plural(recentMessages, "latest message")}. `,
              `프롬프트에는 최근 메시지 ${recentMessages}개도 들어갑니다. `,
            )}
          {t(
            `Memories and messages come to about ${size} tokens.`,
            `기억과 메시지를 합쳐 약 ${size} 토큰입니다.`,
          )}
        </p>
      )}
    </div>
  );
}

export function Group({ title, why, rows }: { title: string; why?: string; rows: ReactNode[] }) {
  const [showsAll, setShowsAll] = useState(false);
  if (!rows.length) return null;
  const isCut = !showsAll && rows.length > SHOWN_AT_FIRST + 2;
  return (
    <div className="chat-recalled">
      <p className="small">
        <span className="strong">{title}</span> {why && <span className="muted">· {why}</span>}
      </p>
      <ol aria-label={title}>{isCut ? rows.slice(0, SHOWN_AT_FIRST) : rows}</ol>
      {isCut && (
        <Button small variant="ghost" onClick={() => setShowsAll(true)}>
          {t(`Show all ${rows.length}`, `${rows.length}개 모두 보기`)}
        </Button>
      )}
    </div>
  );
}

function MemoryRow({ memory, rank }: { memory: Recall_Memory; rank?: number }) {
  const { id, title, excerpt } = memory;
  return (
    <li>
      {rank && <span className="chat-rank muted small number">{rank}</span>}
      <div className="grow">
        <Link className={title ? "clamp strong" : "clamp"} href={to.memory(id)}>
          {title || excerpt}
        </Link>
        {title && <p className="clamp muted">{excerpt}</p>}
      </div>
      <MemoryTypeBadge type={Memory_Type[memory.type as keyof typeof Memory_Type]} />
    </li>
  );
}

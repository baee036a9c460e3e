// What a proposal changes. A person applies exactly this, so none of it is cut or hidden.
import {
  type Evidence,
  Evidence_Kind,
  type Proposal,
  Proposal_Origin,
  Proposal_State,
} from "hivecorp-client/growth";
import { Tool_Risk } from "hivecorp-client/tools";
import { Link, to } from "@/lib/address";
import { formatTime } from "@/lib/format";
import { t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { Badge, type Label } from "@/ui/Badge";
import { Notice } from "@/ui/states";
import { describeLimit, originLabel } from "./labels";
import "./proposal.css";

export function ChangeInFull({ proposal }: { proposal: Proposal }) {
  const kind = proposal.change?.kind;
  switch (kind?.case) {
    case "lesson":
    case "answer":
      return <Words title={kind.value.title} text={kind.value.content} />;
    case "instruction":
      return <Words text={kind.value.text} />;
    case "limit":
      return <Words text={describeLimit(kind.value)} />;
    case "retire": {
      const memory = (id: string) => proposal.evidence.find((each) => each.id === id);
      const isArchived = proposal.state === Proposal_State.APPLIED;
      const older = isArchived
        ? t("Older, archived", "이전 기억 · 보관됨")
        : t("Older", "이전 기억");
      return (
        <div className="proposal-pair">
          <Memory memory={memory(kind.value.memoryId)} label={[older, "neutral"]} />
          <Memory
            memory={memory(kind.value.keptId)}
            label={[t("Newer, stays", "새 기억 · 유지"), "good"]}
          />
        </div>
      );
    }
    default:
      return null;
  }
}

function Words({ title, text }: { title?: string; text: string }) {
  return (
    <div className="arguments text">
      {title && <p className="strong">{visible(title)}</p>}
      {visible(text)}
    </div>
  );
}

function Memory({ memory, label: [name, tone] }: { memory?: Evidence; label: Label }) {
  if (!memory) return null;
  return (
    <div className="arguments stack tight">
      <p className="cluster">
        <Badge tone={tone}>{name}</Badge>
        <span className="muted small">{memory.createTime && formatTime(memory.createTime)}</span>
      </p>
      <p className="text grow">
        {memory.subject && !memory.text.startsWith(memory.subject.replace(/…$/, "")) && (
          <span className="strong">{`${visible(memory.subject)}\n`}</span>
        )}
        {visible(memory.text)}
      </p>
      <p className="cluster muted small">
        <span className="grow truncate">
          {[memory.author, memory.roomId && `#${memory.roomId}`].filter(Boolean).join(" · ")}
        </span>
        <Link href={to.memory(memory.id)}>{t("Open the memory", "기억 열기")}</Link>
      </p>
    </div>
  );
}

/** What applying it does and how far that reaches, and what undoing it does. */
export function effectsOf({ change }: Proposal): { apply: string; undo: string } {
  const kind = change?.kind;
  switch (kind?.case) {
    case "lesson":
    case "answer": {
      const { roomId } = kind.value;
      const where = roomId
        ? t(`in #${roomId} only`, `#${roomId}에서만`)
        : t("in every room", "모든 대화방에서");
      const stores =
        kind.case === "lesson"
          ? t("Stores this as a lesson.", "이 내용을 교훈으로 저장합니다.")
          : t("Stores your answer as knowledge.", "작성한 답변을 지식으로 저장합니다.");
      return {
        apply: t(
          `${stores} Agents of every role recall it where it is relevant, ${where}.`,
          `${stores} ${where} 모든 역할의 에이전트가 관련이 있을 때 떠올립니다.`,
        ),
        undo: t(
          "Archives that memory, so agents no longer recall it.",
          "저장한 기억을 보관해, 에이전트가 더는 떠올리지 않게 합니다.",
        ),
      };
    }
    case "retire":
      return {
        apply: t(
          "Archives the older memory, so no agent or search uses it. The newer stays as it is.",
          "이전 기억을 보관해 에이전트와 검색에서 쓰이지 않게 합니다. 새 기억은 그대로 둡니다.",
        ),
        undo: t("Restores the older memory.", "이전 기억을 복원합니다."),
      };
    case "instruction": {
      const { agentId } = kind.value;
      return {
        apply: t(
          `Adds this line to the end of the instructions of ${agentId}, for all of its turns in every room.`,
          `${agentId}의 지침 끝에 이 한 줄을 추가합니다. 모든 대화방의 모든 턴에 적용됩니다.`,
        ),
        undo: t(
          "Takes that line out, and leaves the rest.",
          "그 한 줄만 빼고 나머지는 그대로 둡니다.",
        ),
      };
    }
    case "limit": {
      const { agentId } = kind.value;
      return {
        apply: t(
          `Sets this limit of ${agentId}, for all of its turns, in chats and in repositories.`,
          `${agentId}의 이 한도를 바꿉니다. 대화와 저장소의 모든 턴에 적용됩니다.`,
        ),
        undo: t("Sets the limit back.", "한도를 이전 값으로 돌립니다."),
      };
    }
    case "addGrant": {
      const { role, toolPattern: tool, maxRisk } = kind.value;
      const isCapped = maxRisk === Tool_Risk.READ || maxRisk === Tool_Risk.WRITE;
      const cap = t(
        " It asks again if its risk is raised.",
        " 도구의 위험도가 올라가면 다시 승인을 요청합니다.",
      );
      return {
        apply:
          t(
            `Adds a waiver: every call of ${tool} by the role ${role} runs with nobody asked, in every room and with any arguments.`,
            `승인 면제를 추가합니다. ${role} 역할의 ${tool} 호출은 대화방이나 인자와 상관없이 승인 없이 실행됩니다.`,
          ) + (isCapped ? cap : ""),
        undo: t(
          "Deletes the waiver, so calls ask again.",
          "면제를 삭제해, 다시 승인을 요청하게 합니다.",
        ),
      };
    }
    case "removeGrant": {
      const { role, toolPattern: tools } = kind.value;
      return {
        apply: t(
          `Deletes this grant: the role ${role} loses ${tools} in every room, unless another grant covers it.`,
          `이 권한을 삭제합니다. 다른 권한이 없다면 모든 대화방에서 ${role} 역할의 ${tools} 사용이 막힙니다.`,
        ),
        undo: t("Adds the same grant again.", "같은 권한을 다시 추가합니다."),
      };
    }
    default:
      return {
        apply: t(
          "This console doesn't know this kind of change. Reload the page.",
          "이 콘솔이 모르는 종류의 변경입니다. 페이지를 새로 고쳐 주세요.",
        ),
        undo: "",
      };
  }
}

/** Nothing, unless its words may be a model's. */
export function ModelNotice({ proposal: { origin, evidence } }: { proposal: Proposal }) {
  const isWritten = origin === Proposal_Origin.RETROSPECTIVE;
  if (!isWritten && !evidence.some((each) => each.kind === Evidence_Kind.REVIEW)) return null;
  const title = isWritten
    ? t("A model wrote this", "모델이 쓴 내용입니다")
    : t(
        "This comes from reviews, which a model may have written",
        "모델이 썼을 수 있는 리뷰에서 나온 내용입니다",
      );
  return (
    <Notice tone="violet" title={title}>
      {t(
        "It may repeat something that was planted in a page, a file or a tool's output. Apply it only if you would have written it yourself.",
        "웹 페이지나 파일, 도구 출력에 누군가 심어 둔 지시를 옮겼을 수 있습니다. 직접 써도 좋을 내용일 때만 적용해 주세요.",
      )}
    </Notice>
  );
}

export function Why({ proposal }: { proposal: Proposal }) {
  return (
    <div>
      <p className="text">{originLabel(proposal)}.</p>
      {proposal.reason && <p className="text muted">{visible(proposal.reason)}</p>}
    </div>
  );
}

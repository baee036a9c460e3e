import { Task_State as State, type Task } from "hivecorp-client/work";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { here, Link, to } from "@/lib/address";
import { formatCompact, formatUsage } from "@/lib/format";
import { t } from "@/lib/language";

import { PendingApproval } from "@/parts/PendingApproval";
import { TaskDecision } from "@/parts/TaskDecision";
import { Avatar } from "@/ui/Badge";
import { Markdown } from "@/ui/Markdown";
import { Facts, Section } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";
import { Attempts } from "./Attempts";
import { StateIcon, stateLabel } from "./taskStates";

export function TaskDetails({ task }: { task: Task }) {
  return (
    <>
      {task.state === State.NEEDS_PERSON && (
        <div className="waiting tone-waiting">
          <p className="text">{task.reason}</p>
          <TaskDecision task={task} />
        </div>
      )}
      {task.waitingTurnId && <WaitingCalls task={task} />}
      {task.description && <Markdown>{task.description}</Markdown>}
      <TaskFacts task={task} />
      {task.comments.length > 0 && <Comments task={task} />}
      {task.attempts.length > 0 && <Attempts task={task} />}
    </>
  );
}

function WaitingCalls({ task }: { task: Task }) {
  const role = task.state === State.IN_REVIEW ? task.reviewerRole : task.agentRole;
  const enabled = useRights().mayActAs(role);
  const turn = useRpc(rpc.getTurn, { id: task.waitingTurnId }, { enabled });
  if (!enabled) {
    return (
      <p className="waiting tone-waiting">
        {t(
          `A tool call waits for someone who can approve, and has the role ${role}.`,
          `도구 호출이 ${role} 역할과 승인 권한이 있는 사람을 기다립니다.`,
        )}
      </p>
    );
  }
  return (
    <Loaded from={turn}>
      {({ pendingApprovals }) =>
        pendingApprovals.map((each) => (
          <PendingApproval key={each.executionId} turnId={task.waitingTurnId} approval={each} />
        ))
      }
    </Loaded>
  );
}

function TaskFacts({ task }: { task: Task }) {
  const { roomId, sprintId, blockedBy } = task;
  const sprint = useRpc(rpc.getSprint, { id: sprintId }, { enabled: !!sprintId }).data;
  const budget = formatCompact(task.maxTokens);
  const checks = [...new Set([task.repositoryCheck, task.checkCommand])].filter(Boolean);
  const facts = {
    agent: <Link href={to.agent(task.agentId)}>{task.agentId}</Link>,
    reviewer: <Link href={to.agent(task.reviewerId)}>{task.reviewerId}</Link>,
    room: <Link href={to.chat(roomId, task.attempts.length ? task.id : "")}>#{roomId}</Link>,
    sprint: sprint && (
      <Link className="clamp" href={to.sprint(roomId, sprintId)}>
        {sprint.goal}
      </Link>
    ),
    blockers: blockedBy.length > 0 && blockedBy.map((id) => <Blocker key={id} id={id} />),
    checks: checks.length > 0 && <code className="text">{checks.join("\n")}</code>,
    spend: (
      <>
        {formatUsage(task.usage)}{" "}
        <span className="muted">{t(`(budget ${budget} tokens)`, `(예산 ${budget} 토큰)`)}</span>
      </>
    ),
    created: <Time at={task.createTime} />,
    id: <code>{task.id}</code>,
  };
  return (
    <Facts
      facts={[
        [t("Latest", "현황"), task.state !== State.NEEDS_PERSON && task.reason],
        [t("Agent", "에이전트"), facts.agent],
        [t("Reviewer", "리뷰어"), facts.reviewer],
        [t("Room", "대화방"), facts.room],
        [t("Sprint", "스프린트"), facts.sprint],
        [t("Waits for", "선행 작업"), facts.blockers],
        [t("Repository", "저장소"), task.repositoryId],
        [t("Check", "검사"), facts.checks],
        [t("Spend", "사용량"), facts.spend],
        [t("Runs for", "담당"), task.principal],
        [t("Added", "추가"), facts.created],
        ["ID", facts.id],
      ]}
    />
  );
}

function Blocker({ id }: { id: string }) {
  const blocker = useRpc(rpc.getTask, { id }).data;
  if (!blocker) return <p className="muted">{id}</p>;
  return (
    <p className="board-blocker">
      <StateIcon state={blocker.state} />
      <Link href={here({ task: id, view: "" })}>{blocker.title}</Link>{" "}
      <span className="muted">{stateLabel(blocker.state)[0]}</span>
    </p>
  );
}

function Comments({ task }: { task: Task }) {
  return (
    <Section title={t("Comments", "의견")} level={3}>
      <ol className="stack">
        {task.comments.map(({ principal, text, question, createTime }) => (
          <li key={`${createTime?.seconds}.${createTime?.nanos}`} className="stack tight">
            <p className="board-inline">
              <Avatar name={principal} small />
              <span className="strong truncate">{principal}</span>
              <span className="muted small">
                <Time at={createTime} />
              </span>
            </p>
            {question && <p className="board-quote text muted">{question}</p>}
            <p className="text">{text}</p>
          </li>
        ))}
      </ol>
    </Section>
  );
}

import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { type Execution, Tool_Risk } from "hivecorp-client/tools";
import { type Schedule, type Task, Task_Cause } from "hivecorp-client/work";
import {
  CalendarOff,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestion,
  OctagonPause,
  Play,
  ShieldQuestion,
} from "lucide-react";
import type { ReactNode } from "react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction, useRpc } from "@/api/queries";
import { Link, to } from "@/lib/address";
import { updateMask } from "@/lib/form";
import { t } from "@/lib/language";
import { ApprovalButtons, approvalTitle } from "@/parts/Approval";
import { Arguments } from "@/parts/Arguments";
import { causeLabel, TaskDecision } from "@/parts/TaskDecision";
import { Badge, type Tone } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { Facts } from "@/ui/Page";
import { Failure } from "@/ui/states";
import { Time } from "@/ui/Time";

interface ItemProps {
  icon: LucideIcon;
  tone: Tone;
  title: string;
  badge?: ReactNode;
  room: string;
  thread?: string;
  since: Timestamp | undefined;
  children: ReactNode;
}

export function Item({ icon: Icon, tone, title, badge, room, thread, since, children }: ItemProps) {
  return (
    <article className="card inbox-item" aria-label={title} tabIndex={-1} data-item>
      <span className={`inbox-icon tone-${tone}`}>
        <Icon aria-hidden />
      </span>
      <div className="inbox-heading">
        <h3 className="text">{title}</h3>
        {badge}
        <span className="inbox-place muted small">
          {room && (
            <Link className="truncate" href={to.chat(room, thread)}>
              #{room}
            </Link>
          )}
          <Time at={since} />
        </span>
      </div>
      <div className="inbox-content">{children}</div>
    </article>
  );
}

/** What led to an item may be deleted, or closed to this person. The item waits all the same. */
export function ApprovalItem({ execution, hasBoard }: { execution: Execution; hasBoard: boolean }) {
  const { turnId, roomId, threadId, toolName } = execution;
  const turn = useRpc(rpc.getTurn, { id: turnId }, { enabled: !!turnId, once: true }).data;
  const isOfTask = hasBoard && !!turn?.unattended && !!threadId;
  const task = useRpc(rpc.getTask, { id: threadId }, { enabled: isOfTask, once: true }).data;
  const dangerous = useRpc(rpc.getTool, { name: toolName }).data?.risk === Tool_Risk.DANGEROUS;
  const request = turn && !isOfTask && (
    <Link className="clamp" href={to.turn(roomId, threadId, turn.id)}>
      {turn.author}: {turn.subject || turn.text}
    </Link>
  );
  return (
    <Item
      icon={execution.summary ? ListChecks : ShieldQuestion}
      tone="waiting"
      title={approvalTitle(execution.author || execution.principal, toolName)}
      badge={dangerous && <Badge tone="bad">{t("Dangerous", "위험")}</Badge>}
      room={roomId}
      thread={threadId}
      since={execution.createTime}
    >
      <Arguments call={execution} />
      <Facts
        facts={[
          [t("Because of", "요청"), request],
          [t("Task", "작업"), task && <TaskLink key="task" task={task} />],
          [t("Repository", "저장소"), execution.repositoryId],
          [
            t("Expires", "만료"),
            execution.expireTime && <Time key="time" at={execution.expireTime} />,
          ],
        ]}
      />
      <ApprovalButtons executionId={execution.id} />
    </Item>
  );
}

function TaskLink({ task }: { task: Task }) {
  return <Link href={to.task(task.roomId, task.id)}>{task.title}</Link>;
}

export function TaskItem({ task }: { task: Task }) {
  const sprint = useRpc(
    rpc.getSprint,
    { id: task.sprintId },
    { enabled: !!task.sprintId, once: true },
  ).data;
  const asks = task.cause === Task_Cause.QUESTION;
  const question = t(`${task.agentId} has a question`, `${task.agentId}의 질문`);
  const goal = sprint && (
    <Link className="clamp" href={to.sprint(sprint.roomId, sprint.id)}>
      {sprint.goal}
    </Link>
  );
  return (
    <Item
      icon={asks ? MessageCircleQuestion : OctagonPause}
      tone={asks ? "info" : "bad"}
      title={asks ? question : t("A task has stopped", "작업이 멈췄습니다")}
      badge={!asks && <Badge>{causeLabel(task.cause)}</Badge>}
      room={task.roomId}
      thread={task.id}
      since={task.updateTime}
    >
      <p className="arguments text">{task.reason}</p>
      <Facts
        facts={[
          [t("Task", "작업"), <TaskLink key="task" task={task} />],
          [t("Sprint", "스프린트"), goal],
        ]}
      />
      <TaskDecision task={task} />
    </Item>
  );
}

export function ScheduleItem({ schedule }: { schedule: Schedule }) {
  const { id, etag, roomId } = schedule;
  const mayResume = useRights().mayActAs(schedule.agentRole);
  const resuming = useAction(() =>
    call(rpc.updateSchedule, { schedule: { id, etag }, updateMask: updateMask(["paused"]) }),
  );
  return (
    <Item
      icon={CalendarOff}
      tone="violet"
      title={t("A schedule is paused", "반복 일정이 멈췄습니다")}
      room={roomId}
      since={schedule.lastRunTime}
    >
      <p className="arguments text">{schedule.reason}</p>
      <Facts
        facts={[
          [
            t("Message", "메시지"),
            <span key="text" className="clamp">
              {schedule.text}
            </span>,
          ],
          [t("When", "주기"), <code key="cron">{schedule.cron}</code>],
        ]}
      />
      <div className="cluster end">
        <LinkButton href={to.schedules(roomId)}>{t("Edit or delete", "수정 또는 삭제")}</LinkButton>
        {mayResume && (
          <Button
            variant="primary"
            icon={Play}
            busy={resuming.isPending}
            onClick={() => resuming.mutate()}
          >
            {t("Resume", "재개")}
          </Button>
        )}
      </div>
      <Failure error={resuming.error} />
    </Item>
  );
}

import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { Inbox as InboxIcon, MessageSquare } from "lucide-react";
import { type ReactNode, useState } from "react";
import { isPassing } from "@/api/calls";
import { refresh } from "@/api/queries";
import { useWaiting, type Waiting } from "@/api/waiting";
import { milliseconds } from "@/lib/format";
import { t } from "@/lib/language";
import { LinkButton } from "@/ui/Button";
import { Page, Section } from "@/ui/Page";
import { Empty, Failure, Loading, More } from "@/ui/states";
import { ApprovalItem, ScheduleItem, TaskItem } from "./items";
import { News, OpenSprints } from "./overview";
import { Proposals, useProposalsToDecide } from "./Proposals";
import "./inbox.css";

export function Inbox() {
  const waiting = useWaiting();
  const proposals = useProposalsToDecide(waiting.hasBoard);
  return (
    <Page title={t("Inbox", "받은 요청")} layout="padded">
      <div className="inbox">
        <div className="inbox-sections">
          <Section title={t("Waiting for you", "나를 기다리는 일")}>
            <Items waiting={waiting} hasProposals={!!proposals.data?.length} />
          </Section>
          {waiting.hasBoard && <Proposals from={proposals} />}
        </div>
        {waiting.hasBoard && (
          <div className="inbox-overview">
            <OpenSprints />
            <News />
          </div>
        )}
      </div>
    </Page>
  );
}

function Items({ waiting, hasProposals }: { waiting: Waiting; hasProposals: boolean }) {
  const { approvals, tasks, schedules, hasBoard } = waiting;
  const item = (id: string, since: Timestamp | undefined, view: ReactNode) => ({
    since: milliseconds(since),
    view: <li key={id}>{view}</li>,
  });
  // The oldest first, so that nothing new moves in under a pointer that is about to approve.
  const items = [
    ...(approvals.data ?? []).map((each) =>
      item(each.id, each.createTime, <ApprovalItem execution={each} hasBoard={hasBoard} />),
    ),
    ...(tasks.data ?? []).map((each) => item(each.id, each.updateTime, <TaskItem task={each} />)),
    ...(schedules.data ?? []).map((each) =>
      item(each.id, each.lastRunTime ?? each.createTime, <ScheduleItem schedule={each} />),
    ),
  ].sort((one, other) => one.since - other.since);
  // Calls and tasks come from two services, and one that is down must not hide the other's.
  const reads = hasBoard ? [approvals, tasks, schedules] : [approvals];

  const failed = reads.find((read) => read.error && !(read.data && isPassing(read.error)));
  const isRead = reads.every((read) => read.data);
  // Each new try clears the error for a moment, and the list must stay through that.
  const [hasBegun, setBegun] = useState(false);
  if (!hasBegun && (isRead || failed)) setBegun(true);
  if (!hasBegun) return <Loading />;

  return (
    <>
      <Failure error={failed?.error} retry={refresh} />
      {items.length > 0 && <ul className="stack">{items.map((each) => each.view)}</ul>}
      <More of={approvals} />
      <More of={tasks} />
      {!items.length &&
        isRead &&
        !failed &&
        (hasProposals ? (
          <p className="muted">{t("No work is held up.", "멈춰 있는 일이 없습니다.")}</p>
        ) : (
          <NothingWaits />
        ))}
    </>
  );
}

function NothingWaits() {
  const chat = (
    <LinkButton href="/chat" icon={MessageSquare}>
      {t("Give an agent some work", "에이전트에게 일 맡기기")}
    </LinkButton>
  );
  return (
    <div className="card">
      <Empty
        icon={InboxIcon}
        title={t("Nothing waits for you", "기다리는 일이 없습니다")}
        action={chat}
      >
        {t(
          "Plans and tool calls to approve, agents' questions and stuck tasks arrive here.",
          "승인할 계획과 도구 호출, 에이전트의 질문, 멈춘 작업이 여기에 모입니다.",
        )}
      </Empty>
    </div>
  );
}

import { type Timestamp, timestampDate, timestampMs } from "@bufbuild/protobuf/wkt";
import { type Execution, Execution_State as State } from "hivecorp-client/tools";
import { Ban } from "lucide-react";
import { useState } from "react";
import { call, rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { Link, to } from "@/lib/address";
import { formatSeconds } from "@/lib/format";
import { language, t } from "@/lib/language";
import { ApprovalButtons } from "@/parts/Approval";
import { Arguments } from "@/parts/Arguments";
import { ExecutionStateBadge } from "@/parts/labels";
import { Code } from "@/ui/Code";
import { ConfirmButton } from "@/ui/Confirm";
import { Drawer } from "@/ui/Dialog";
import { Facts, Section } from "@/ui/Page";
import { Loaded, Notice } from "@/ui/states";
import { go } from "./ToolsPage";

const POLL_MS = 2_000;

function isOpen({ state }: Execution): boolean {
  return state === State.AWAITING_APPROVAL || state === State.RUNNING;
}

export function ExecutionDrawer({ id }: { id: string }) {
  const [hasEnded, setHasEnded] = useState(false);
  const read = useRpc(rpc.getExecution, { id }, { everyMs: hasEnded ? undefined : POLL_MS });
  const execution = read.data;
  if (execution && !isOpen(execution) && !hasEnded) setHasEnded(true);
  return (
    <Drawer
      title={execution?.toolName ?? t("Tool call", "도구 호출")}
      onClose={go({ id: undefined })}
      actions={execution && isOpen(execution) && <CancelButton execution={execution} />}
    >
      <Loaded from={read}>{(execution) => <Details execution={execution} />}</Loaded>
    </Drawer>
  );
}

function CancelButton({ execution }: { execution: Execution }) {
  const runs = execution.state === State.RUNNING;
  return (
    <ConfirmButton
      small
      icon={Ban}
      title={
        runs
          ? t("Stop this call?", "이 호출을 중지할까요?")
          : t("Withdraw this call?", "이 호출을 철회할까요?")
      }
      verb={runs ? t("Stop", "중지") : t("Withdraw", "철회")}
      act={() => call(rpc.cancelExecution, { execution: { case: "id", value: execution.id } })}
    >
      {runs
        ? t(
            "What it has done so far is not undone, and it won't be run again.",
            "이미 한 일은 되돌려지지 않고, 다시 실행되지도 않습니다.",
          )
        : t(
            "It won't run, and nobody can approve it afterwards.",
            "실행되지 않으며, 나중에 승인할 수도 없습니다.",
          )}
    </ConfirmButton>
  );
}

function Details({ execution }: { execution: Execution }) {
  const { state, output } = execution;
  return (
    <>
      <Record execution={execution} />
      {state === State.OUTCOME_UNKNOWN && (
        <Notice tone="waiting">
          {t(
            "Its answer was lost, so it may or may not have had its effect. Check before it is called again.",
            "응답을 받지 못해 반영되었는지 알 수 없습니다. 다시 호출하기 전에 확인해 주세요.",
          )}
        </Notice>
      )}
      <Section title={t("Arguments", "인자")} level={3}>
        <Arguments call={execution} />
        {state === State.AWAITING_APPROVAL && <ApprovalButtons executionId={execution.id} />}
      </Section>
      {!isOpen(execution) && (
        <Section title={t("Output", "출력")} level={3}>
          {execution.outputExpired ? (
            <p className="muted">
              {t(
                "It was dropped at the end of its retention period.",
                "보관 기간이 지나 삭제되었습니다.",
              )}
            </p>
          ) : output ? (
            <Code>{output}</Code>
          ) : (
            <p className="muted">{t("It returned nothing.", "출력이 없습니다.")}</p>
          )}
          {execution.truncated && !execution.outputExpired && (
            <p className="muted small">
              {t(
                "It was over the size limit, so its middle is left out, as it was for the agent.",
                "크기 제한을 넘어 에이전트가 본 것과 같이 가운데가 생략되었습니다.",
              )}
            </p>
          )}
        </Section>
      )}
    </>
  );
}

/** To the second, as a record should be. */
function exactly(time: Timestamp | undefined): string | undefined {
  const style = { dateStyle: "medium", timeStyle: "medium" } as const;
  return time && timestampDate(time).toLocaleString(language(), style);
}

function Record({ execution }: { execution: Execution }) {
  const { state, toolName, author, principal, roomId, threadId, turnId } = execution;
  const { createTime, decideTime, endTime } = execution;
  const asker = author
    ? t(`${author}, for ${principal}`, `${author} (사용자 ${principal})`)
    : principal;
  const start = decideTime ?? createTime;
  const hasRun = state === State.SUCCEEDED || state === State.FAILED;
  const seconds = hasRun && start && endTime && (timestampMs(endTime) - timestampMs(start)) / 1000;
  const room = roomId && <Link href={to.chat(roomId, threadId)}>#{roomId}</Link>;
  const turn = roomId && turnId && (
    <Link href={to.turn(roomId, threadId, turnId)}>{t("Open the turn", "턴 열기")}</Link>
  );
  const tool = (
    <Link className="mono" href={to.tool(toolName)}>
      {toolName}
    </Link>
  );
  return (
    <Facts
      facts={[
        [t("State", "상태"), <ExecutionStateBadge key="state" state={state} />],
        [t("Tool", "도구"), tool],
        [t("Asked by", "요청자"), asker],
        [t("Role", "역할"), execution.role || t("The user's own roles", "사용자 본인의 역할")],
        [t("Room", "대화방"), room],
        [t("Turn", "턴"), turn],
        [t("Repository", "저장소"), execution.repositoryId],
        [t("Asked", "요청 시각"), exactly(createTime)],
        [
          t("Expires", "만료 시각"),
          state === State.AWAITING_APPROVAL && exactly(execution.expireTime),
        ],
        [t("Decided by", "결정한 사람"), execution.decider],
        [
          t("Reason", "사유"),
          execution.decisionReason && (
            <p key="reason" className="text">
              {execution.decisionReason}
            </p>
          ),
        ],
        [t("Decided", "결정 시각"), exactly(decideTime)],
        [t("Ended", "종료 시각"), exactly(endTime)],
        [
          t("Ran for", "실행 시간"),
          typeof seconds === "number" && formatSeconds(Math.max(0, seconds)),
        ],
        ["ID", <code key="id">{execution.id}</code>],
      ]}
    />
  );
}

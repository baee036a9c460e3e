import {
  ResolveTaskRequest_Decision as Decision,
  type Task,
  Task_Cause,
} from "hivecorp-client/work";
import { RotateCw, Send } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction } from "@/api/queries";
import { to } from "@/lib/address";
import { useDraft } from "@/lib/draft";
import { t } from "@/lib/language";
import { Button, LinkButton } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { submitKeys } from "@/ui/FormDialog";
import { Failure } from "@/ui/states";
import { toast } from "@/ui/toasts";
import { mayStart, mayStop } from "./taskRights";

export function causeLabel(cause: Task_Cause): string {
  switch (cause) {
    case Task_Cause.QUESTION:
      return t("Question", "질문");
    case Task_Cause.ATTEMPT_LIMIT:
      return t("Out of attempts", "시도 횟수 소진");
    case Task_Cause.NO_PROGRESS:
      return t("No progress", "진전 없음");
    case Task_Cause.TOKEN_LIMIT:
      return t("Out of tokens", "토큰 소진");
    case Task_Cause.SPRINT_TOKEN_LIMIT:
      return t("Sprint out of tokens", "스프린트 토큰 소진");
    case Task_Cause.BLOCKER_CANCELLED:
      return t("Blocker cancelled", "선행 작업 취소됨");
    case Task_Cause.PAUSED:
      return t("Paused by an admin", "관리자가 중지함");
    default:
      return t("Failure", "오류");
  }
}

/** Answers, retries, accepts or cancels a task that needs a person. */
export function TaskDecision({ task }: { task: Task }) {
  const rights = useRights();
  const [comment = "", setComment] = useDraft<string>("task comment", task.id);
  const asks = task.cause === Task_Cause.QUESTION;
  const resolve = async (decision: Decision) => {
    await call(rpc.resolveTask, { id: task.id, etag: task.etag, decision, comment });
    setComment(undefined);
  };
  const retrying = useAction(async () => {
    await resolve(Decision.RETRY);
    toast(asks ? t("Answered", "답변했습니다") : t("Started again", "다시 시작했습니다"));
  });

  if (!mayStop(rights, task)) {
    return (
      <p className="muted">
        {t(
          `Only someone with the roles ${task.agentRole} and ${task.reviewerRole} can settle this.`,
          `${task.agentRole}, ${task.reviewerRole} 역할이 모두 있어야 처리할 수 있습니다.`,
        )}
      </p>
    );
  }
  const budget = budgetAddress(task);
  const mayRetry = asks || mayStart(rights, task);
  const label = asks
    ? t("Your answer", "답변")
    : t("What should it do differently? (optional)", "다음 시도에 전할 말 (선택)");
  return (
    <form
      className="stack tight"
      onKeyDown={submitKeys}
      onSubmit={(event) => {
        event.preventDefault();
        if (!retrying.isPending) retrying.mutate();
      }}
    >
      {mayRetry && (
        <textarea
          className="short"
          aria-label={label}
          placeholder={label}
          required={asks}
          value={comment}
          onChange={(event) => setComment(event.target.value)}
        />
      )}
      <div className="cluster end">
        <CancelTask task={task} act={() => resolve(Decision.CANCEL)} />
        {rights.approve && !asks && <AcceptTask task={task} act={() => resolve(Decision.ACCEPT)} />}
        {mayRetry && budget && (
          <LinkButton href={budget}>{t("Raise the budget", "예산 늘리기")}</LinkButton>
        )}
        {mayRetry && (
          <Button
            type="submit"
            variant="primary"
            icon={asks ? Send : RotateCw}
            busy={retrying.isPending}
          >
            {asks ? t("Answer", "답변하기") : t("Retry", "다시 시도")}
          </Button>
        )}
      </div>
      <Failure error={retrying.error} />
    </form>
  );
}

function budgetAddress({ cause, roomId, id, sprintId }: Task): string | undefined {
  if (cause === Task_Cause.TOKEN_LIMIT) return to.editTask(roomId, id);
  return cause === Task_Cause.SPRINT_TOKEN_LIMIT ? to.editSprint(roomId, sprintId) : undefined;
}

interface DecisionProps {
  task: Task;
  act: () => Promise<unknown>;
}

export function CancelTask({ task, act }: DecisionProps) {
  return (
    <ConfirmButton
      title={t("Cancel this task?", "이 작업을 취소할까요?")}
      verb={t("Cancel task", "작업 취소")}
      act={act}
      done={t("Cancelled", "취소했습니다")}
    >
      {t(
        `“${task.title}” stops and nothing is merged. Tasks that wait for it will need a person.`,
        `“${task.title}” 작업을 멈추고 아무것도 병합하지 않습니다. 이 작업을 기다리던 작업은 사람의 결정이 필요해집니다.`,
      )}
    </ConfirmButton>
  );
}

export function AcceptTask({ task, act }: DecisionProps) {
  const merging = t(
    " It is merged only if it passes its checks and has no conflict.",
    " 검사를 통과하고 충돌이 없을 때만 병합됩니다.",
  );
  return (
    <ConfirmButton
      title={t("Accept the work as it is?", "지금 상태로 수락할까요?")}
      verb={t("Accept", "수락")}
      act={act}
      done={t("Accepted", "수락했습니다")}
    >
      {t(
        `“${task.title}” is done without a review.`,
        `“${task.title}” 작업을 리뷰 없이 완료합니다.`,
      )}
      {task.repositoryId && merging}
    </ConfirmButton>
  );
}

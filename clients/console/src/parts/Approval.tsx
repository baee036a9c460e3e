import { ApprovalDecision_Decision as TurnDecision } from "hivecorp-client/agent";
import { ResolveExecutionRequest_Decision as Decision } from "hivecorp-client/tools";
import { Check, X } from "lucide-react";
import type { MouseEvent } from "react";
import { useRights } from "@/api/caller";
import { agents, call, rpc } from "@/api/calls";
import { useAction } from "@/api/queries";
import { useDraft } from "@/lib/draft";
import { t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/states";
import { toast } from "@/ui/toasts";

/** Such as "cto wants to run shell_exec". */
export function approvalTitle(asker: string, toolName: string): string {
  if (toolName === "sprint_start")
    return t(`${asker} proposes a plan`, `${asker}의 계획 승인 요청`);
  if (toolName === "schedule_create") {
    return t(`${asker} proposes a schedule`, `${asker}의 반복 일정 승인 요청`);
  }
  return t(`${asker} wants to run ${toolName}`, `${asker}의 ${toolName} 실행 요청`);
}

/**
 * After a long pause, a turn looks for decisions only twice a minute. Repeating the decision to it
 * changes nothing else, and makes it go on at once. If that fails, it still goes on by itself.
 */
function wake(turnId: string, executionId: string, approved: boolean): void {
  const decision = approved ? TurnDecision.APPROVE : TurnDecision.DENY;
  const stop = new AbortController();
  const events = agents.resumeTurn({ turnId, decisions: [{ executionId, decision }] }, stop);
  const close = () => stop.abort();
  events[Symbol.asyncIterator]().next().then(close, close);
}

interface ApprovalButtonsProps {
  executionId: string;
  /** The turn that paused, if it isn't the call's own but one that delegated to that. */
  turnId?: string;
}

/** Approves or denies a waiting call. */
export function ApprovalButtons({ executionId, turnId }: ApprovalButtonsProps) {
  const rights = useRights();
  const [reason = "", setReason] = useDraft<string>("decision", executionId);
  const deciding = useAction(async (decision: Decision) => {
    const request = { id: executionId, decision, reason: reason.trim() };
    const decided = await call(rpc.resolveExecution, request);
    if (decided.turnId) wake(turnId ?? decided.turnId, executionId, decision === Decision.APPROVE);
    setReason(undefined);
    toast(
      decision === Decision.APPROVE ? t("Approved", "승인했습니다") : t("Denied", "거부했습니다"),
    );
  });
  if (!rights.approve) {
    return (
      <p className="muted">
        {t(
          "Your token can't approve. Ask someone whose token can.",
          "이 토큰에는 승인 권한이 없습니다. 권한이 있는 사람에게 요청해 주세요.",
        )}
      </p>
    );
  }
  const button = (decision: Decision) => ({
    busy: deciding.isPending && deciding.variables === decision,
    disabled: deciding.isSuccess || (deciding.isPending && deciding.variables !== decision),
    // The second half of a double click could land on the next call, which has moved up.
    onClick: (event: MouseEvent) => event.detail < 2 && deciding.mutate(decision),
  });
  return (
    <div className="stack tight">
      <div className="decision">
        <input
          aria-label={t("Reason", "사유")}
          placeholder={t("Reason, for a denial (optional)", "거부 사유 (선택)")}
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <Button icon={X} {...button(Decision.DENY)}>
          {t("Deny", "거부")}
        </Button>
        <Button icon={Check} variant="primary" {...button(Decision.APPROVE)}>
          {t("Approve", "승인")}
        </Button>
      </div>
      <Failure error={deciding.error} />
    </div>
  );
}

import type { ApprovalRequired } from "hivecorp-client/agent";
import { Execution_State, Tool_Risk } from "hivecorp-client/tools";
import { ShieldQuestion } from "lucide-react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { Time } from "@/ui/Time";
import { ApprovalButtons, approvalTitle } from "./Approval";
import { Arguments } from "./Arguments";
import { ExecutionStateBadge } from "./labels";

const POLL_MS = 2_500;

export function PendingApproval({
  turnId,
  approval,
}: {
  turnId: string;
  approval: ApprovalRequired;
}) {
  const { executionId, agentId, toolName } = approval;
  // A reader without the role of the agent that asks is told no more than who that is.
  const enabled = !!toolName;
  const execution = useRpc(
    rpc.getExecution,
    { id: executionId },
    { enabled, everyMs: POLL_MS },
  ).data;
  const tool = useRpc(rpc.getTool, { name: toolName }, { enabled }).data;
  const waits = !execution || execution.state === Execution_State.AWAITING_APPROVAL;

  const title = enabled
    ? approvalTitle(agentId, toolName)
    : t(`${agentId} waits for approval`, `${agentId}의 승인 요청`);
  return (
    <fieldset className="waiting tone-waiting" aria-label={title}>
      <div className="cluster">
        <ShieldQuestion aria-hidden />
        <span className="strong text">{title}</span>
        {tool?.risk === Tool_Risk.DANGEROUS && <Badge tone="bad">{t("Dangerous", "위험")}</Badge>}
        <span className="grow" />
        {waits && execution?.expireTime && (
          <span className="muted small">
            {t("Expires ", "만료: ")}
            <Time at={execution.expireTime} />
          </span>
        )}
        {!waits && <ExecutionStateBadge state={execution.state} />}
      </div>
      {enabled ? (
        <Arguments call={approval} />
      ) : (
        <p className="muted">
          {t(
            "Only someone with that agent's role can see the call and decide.",
            "그 에이전트의 역할이 있는 사람만 내용을 보고 결정할 수 있습니다.",
          )}
        </p>
      )}
      {enabled && waits && <ApprovalButtons executionId={executionId} turnId={turnId} />}
      {!waits && execution.decider && (
        <p className="muted">
          {t(
            `${execution.decider} has decided. The turn goes on in a moment.`,
            `${execution.decider} 님이 결정했습니다. 곧 턴이 이어집니다.`,
          )}
        </p>
      )}
    </fieldset>
  );
}

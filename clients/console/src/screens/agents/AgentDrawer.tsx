import type { Agent } from "hivecorp-client/agent";
import { Pencil, Trash2 } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAll, useRpc } from "@/api/queries";
import { address, here, Link, leave, navigate, setParameters, useParameters } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { t } from "@/lib/language";
import { LIMITS, limitLabel } from "@/parts/limits";
import { Badge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Drawer } from "@/ui/Dialog";
import { Facts, Section } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";
import { AgentForm } from "./AgentForm";

export function AgentDrawer({ id, defaultModel }: { id: string; defaultModel?: string }) {
  const { edit } = useParameters();
  const agent = useRpc(rpc.getAgent, { id });
  const editable = useRights().admin && !agent.error ? agent.data : undefined;
  const close = () => navigate("/agents");
  const actions = editable && (
    <>
      <LinkButton small icon={Pencil} href={here({ edit: "agent" })}>
        {t("Edit", "수정")}
      </LinkButton>
      <ConfirmButton
        icon={Trash2}
        label={t("Delete the agent", "에이전트 삭제")}
        title={t(`Delete ${id}?`, `${id} 에이전트를 삭제할까요?`)}
        verb={t("Delete", "삭제")}
        done={t("Deleted", "삭제했습니다")}
        act={() => call(rpc.deleteAgent, { id }).then(() => leave(id))}
      >
        {t(
          "Its instructions are lost, and its tasks and schedules will fail. Its past turns stay.",
          "지침이 사라지고, 이 에이전트의 작업과 반복 일정은 실패하게 됩니다. 지난 턴은 남습니다.",
        )}
      </ConfirmButton>
    </>
  );
  return (
    <>
      <Drawer title={id} actions={actions} onClose={close}>
        <Loaded from={agent}>
          {(agent) => <Details agent={agent} defaultModel={defaultModel} />}
        </Loaded>
      </Drawer>
      {edit && agent.data && (
        <AgentForm
          agent={agent.data}
          defaultModel={defaultModel}
          onClose={() => setParameters({ edit: "" })}
        />
      )}
    </>
  );
}

function Details({ agent, defaultModel = "" }: { agent: Agent; defaultModel?: string }) {
  const grants = useAll(rpc.listGrants, { role: agent.role }, (page) => page.grants);
  const byDefault = (
    <span key="default" className="muted">
      {t("The service's default", "서비스 기본값")}
    </span>
  );
  const usage = (
    <Link key="usage" href={address("/usage", { agent: agent.id })}>
      {t("Cost and outcomes", "비용과 결과 보기")}
    </Link>
  );
  return (
    <>
      {agent.description && <p className="text">{agent.description}</p>}
      <Facts
        facts={[
          [t("Role", "역할"), agent.role],
          [
            t("Model", "모델"),
            agent.model || t(`${defaultModel} (default)`, `${defaultModel} (기본값)`),
          ],
          [t("Effort", "추론 강도"), agent.effort],
          [t("Prompt cache", "프롬프트 캐시"), agent.cacheTtl],
          [t("Changed", "변경"), agent.updateTime && <Time key="time" at={agent.updateTime} />],
          [t("Usage", "사용량"), usage],
        ]}
      />
      <Section level={3} title={t("Instructions", "지침")}>
        <p className="arguments text">{agent.instructions || t("None", "없음")}</p>
      </Section>
      <Section
        level={3}
        title={t("Tools of its role", "역할의 도구")}
        actions={
          <Link href={address("/tools/grants", { role: agent.role })}>{t("Grants", "권한")}</Link>
        }
      >
        <Loaded from={grants}>
          {(all) => (
            <div className="cluster">
              {[...new Set(all.map((grant) => grant.toolPattern))].map((pattern) => (
                <Badge key={pattern}>{pattern}</Badge>
              ))}
              {!all.length && (
                <p className="muted">
                  {t("None. It can talk, but do nothing.", "없습니다. 대화만 할 수 있습니다.")}
                </p>
              )}
            </div>
          )}
        </Loaded>
      </Section>
      <Section level={3} title={t("Limits", "한도")}>
        <Facts
          facts={LIMITS.map((limit) => {
            const value = agent.limits?.[limit];
            return [limitLabel(limit), value ? formatNumber(value) : byDefault];
          })}
        />
      </Section>
    </>
  );
}

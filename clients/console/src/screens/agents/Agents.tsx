import type { Agent } from "hivecorp-client/agent";
import { Bot } from "lucide-react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { here, Link, navigate, setParameters, to, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { useAgents } from "@/parts/choices";
import { Avatar, Badge } from "@/ui/Badge";
import { NewButton, Page } from "@/ui/Page";
import { Empty, Loaded, Notice } from "@/ui/states";
import { AgentDrawer } from "./AgentDrawer";
import { AgentForm } from "./AgentForm";
import "./agents.css";

export function Agents() {
  const { id, add } = useParameters();
  const { admin } = useRights();
  const agents = useAgents();
  const model = useRpc(rpc.checkModel, {}).data;
  const newAgent = admin && (
    <NewButton onClick={() => navigate(here({ add: "agent" }))}>
      {t("New agent", "새 에이전트")}
    </NewButton>
  );
  return (
    <Page title={t("Agents", "에이전트")} actions={newAgent} layout="padded">
      {model && !model.configured && (
        <Notice tone="waiting" title={t("No model is set up", "모델이 설정되지 않았습니다")}>
          {t(
            "Agents can't answer yet. Set ANTHROPIC_API_KEY, and start Hive again.",
            "아직 에이전트가 답할 수 없습니다. ANTHROPIC_API_KEY를 설정하고 Hive를 다시 시작해 주세요.",
          )}
        </Notice>
      )}
      <Loaded from={agents}>
        {(all) =>
          all.length ? (
            <ul className="agents">
              {all.map((agent) => (
                <AgentCard key={agent.id} agent={agent} defaultModel={model?.model} />
              ))}
            </ul>
          ) : (
            <NoAgents />
          )
        }
      </Loaded>
      {id && <AgentDrawer id={id} defaultModel={model?.model} />}
      {add && admin && (
        <AgentForm defaultModel={model?.model} onClose={() => setParameters({ add: "" })} />
      )}
    </Page>
  );
}

function AgentCard({ agent, defaultModel }: { agent: Agent; defaultModel?: string }) {
  return (
    <li>
      <Link className="card agents-card" href={to.agent(agent.id)} data-item>
        <span className="agents-name">
          <Avatar name={agent.id} agent />
          <span className="grow truncate strong">{agent.id}</span>
          <Badge>{agent.role}</Badge>
        </span>
        <span className="grow">
          <span className="clamp muted">{agent.description || agent.instructions}</span>
        </span>
        <span className="truncate mono muted">{agent.model || defaultModel}</span>
      </Link>
    </li>
  );
}

function NoAgents() {
  const next = useRights().admin
    ? t("Add one, with a role and instructions.", "역할과 지침을 정해 하나 추가해 보세요.")
    : t(
        "You see the agents whose roles your token has. Ask an admin for a role.",
        "토큰에 있는 역할의 에이전트만 보입니다. 관리자에게 역할을 요청해 주세요.",
      );
  return (
    <Empty icon={Bot} title={t("No agents", "에이전트가 없습니다")}>
      {next}
    </Empty>
  );
}

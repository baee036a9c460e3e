import type { Tool } from "hivecorp-client/tools";
import { Pencil, Plus } from "lucide-react";
import { matches, useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { address, Link, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { Drawer } from "@/ui/Dialog";
import { Facts, Section } from "@/ui/Page";
import { Loaded, Notice } from "@/ui/states";
import { useGrants, useToolRoles } from "./choices";
import { GrantList } from "./GrantList";
import { covers, isWaiver } from "./grantRules";
import { AccessMark, accessTo, BUILTIN, RiskBadge, sourceLabel, whyNotRunnable } from "./labels";
import { MOST_ROLES, useMatrix } from "./matrix";
import { OverrideDialog } from "./OverrideDialog";
import { Schema } from "./Schema";
import { go } from "./ToolsPage";

export function ToolDrawer({ name }: { name: string }) {
  const { admin } = useRights();
  const { edit } = useParameters();
  const read = useRpc(rpc.getTool, { name });
  const editable = admin && !read.error && read.data;
  const actions = editable && (
    <Button small icon={Pencil} onClick={go({ edit: "tool" })}>
      {t("Edit", "수정")}
    </Button>
  );
  return (
    <Drawer title={name} onClose={go({ tool: undefined, edit: undefined })} actions={actions}>
      <Loaded from={read}>
        {(tool) => (
          <>
            <Details tool={tool} />
            {admin && edit === "tool" && <OverrideDialog tool={tool} />}
          </>
        )}
      </Loaded>
    </Drawer>
  );
}

function Details({ tool }: { tool: Tool }) {
  const { admin } = useRights();
  const why = whyNotRunnable(tool);
  const isBuiltin = tool.sourceId === BUILTIN;
  const source =
    admin && !isBuiltin ? (
      <Link href={address("/tools/sources", { id: tool.sourceId })}>{tool.sourceId}</Link>
    ) : (
      sourceLabel(tool.sourceId)
    );
  const calls = (
    <Link href={address("/tools/audit", { tool: tool.name })}>
      {t("See them in the audit log", "감사 로그에서 보기")}
    </Link>
  );
  return (
    <>
      {why && (
        <Notice>
          <p className="text">{why}</p>
        </Notice>
      )}
      {tool.description && <p className="text">{tool.description}</p>}
      <Facts
        facts={[
          [t("Risk", "위험도"), <RiskBadge key="risk" risk={tool.risk} />],
          [t("Source", "소스"), source],
          [t("Operation", "원래 이름"), !isBuiltin && <code key="code">{tool.operation}</code>],
          [t("Calls", "호출"), calls],
        ]}
      />
      <Section title={t("Who may run it", "실행할 수 있는 역할")} level={3}>
        <Roles tool={tool} />
      </Section>
      <ToolGrants tool={tool} />
      <Schema json={tool.inputSchemaJson} />
    </>
  );
}

/** What decides besides the grants, and so is not in the service's `approval`. */
function exception(name: string): string | undefined {
  switch (name) {
    case "shell_exec":
      return t(
        "In a repository's clone, a sandboxed command runs unasked unless the repository says otherwise.",
        "저장소 복제본에서는 저장소에 따로 설정하지 않는 한 샌드박스 명령이 승인 없이 실행됩니다.",
      );
    case "store_knowledge":
      return t(
        "Storing a standing or company-wide memory always asks.",
        "상시 적용되거나 회사 전체에 적용되는 기억을 저장할 때는 항상 승인이 필요합니다.",
      );
    case "repository_setup":
    case "schedule_create":
    case "sprint_start":
      return t("It always asks, whatever a grant says.", "권한과 상관없이 항상 승인이 필요합니다.");
  }
}

function Roles({ tool }: { tool: Tool }) {
  const roles = useToolRoles()?.slice(0, MOST_ROLES);
  const matrix = useMatrix({ sourceId: tool.sourceId, query: tool.name, role: "" }, roles);
  const note = exception(tool.name);
  return (
    <Loaded from={matrix}>
      {(rows) => {
        const approvals = rows.find((row) => row.tool.name === tool.name)?.approvals;
        return (
          <>
            <dl className="tools-roles">
              {(roles?.length ? roles : [""]).map((role) => (
                <div key={role}>
                  <dt className="text">{role || t("You", "나")}</dt>
                  <dd>
                    <AccessMark
                      access={accessTo(tool, role ? approvals?.get(role) : tool.approval)}
                    />
                  </dd>
                </div>
              ))}
            </dl>
            {note && <p className="muted small">{note}</p>}
          </>
        );
      }}
    </Loaded>
  );
}

function ToolGrants({ tool }: { tool: Tool }) {
  const add = useRights().admin && (
    <LinkButton
      small
      icon={Plus}
      href={address("/tools/grants", { edit: "new", pattern: tool.name })}
    >
      {t("Grant to a role", "역할에 권한 주기")}
    </LinkButton>
  );
  const tooRisky = <Badge>{t("Too risky for this grant", "허용 위험도 초과")}</Badge>;
  return (
    <Section title={t("Grants", "권한")} level={3} actions={add}>
      <Loaded from={useGrants()}>
        {(grants) => {
          const fitting = grants.filter((grant) => matches(grant.toolPattern, tool.name));
          if (fitting.every(isWaiver)) {
            return (
              <p className="muted">
                {t(
                  "No grant covers it, so nobody can run it.",
                  "해당하는 권한이 없어 아무도 실행할 수 없습니다.",
                )}
              </p>
            );
          }
          return (
            <GrantList grants={fitting} remark={(grant) => !covers(grant, tool) && tooRisky} />
          );
        }}
      </Loaded>
    </Section>
  );
}

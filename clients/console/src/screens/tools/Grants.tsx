import { type Grant, Grant_Approval } from "hivecorp-client/tools";
import { KeyRound, Pencil, Trash2 } from "lucide-react";
import { matches, useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { address, Link, setParameters, useParameters } from "@/lib/address";
import { plural, t } from "@/lib/language";
import { IconButton, LinkButton } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { SearchBox } from "@/ui/fields";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";
import { RoleFilter, useGrants } from "./choices";
import { GrantDialog } from "./GrantDialog";
import { appliesTo, isWaiver } from "./grantRules";
import { ApprovalBadge, maxRiskLabel, roleLabel } from "./labels";
import { go, ToolsPage } from "./ToolsPage";

export function Grants() {
  const { admin } = useRights();
  const { q = "", role, edit } = useParameters();
  const grants = useGrants();
  const sought = q.trim().toLowerCase();
  const fits = (grant: Grant) => {
    const pattern = grant.toolPattern.toLowerCase();
    return (
      (!role || appliesTo(grant, role)) && (pattern.includes(sought) || matches(pattern, sought))
    );
  };
  const toolbar = (
    <>
      <SearchBox
        label={t("Find by tool or pattern", "도구 이름이나 패턴으로 찾기")}
        value={q}
        onChange={(q) => setParameters({ q })}
      />
      <RoleFilter />
    </>
  );
  const add = admin && (
    <NewButton onClick={go({ edit: "new" })}>{t("Add grant", "권한 추가")}</NewButton>
  );
  return (
    <ToolsPage toolbar={toolbar} actions={add}>
      <Loaded from={grants}>
        {(all) => (
          <>
            {all.some(fits) ? <Table grants={all.filter(fits)} /> : <NoGrants />}
            {admin && edit && <GrantDialog key={edit} id={edit} grants={all} />}
          </>
        )}
      </Loaded>
    </ToolsPage>
  );
}

function Table({ grants }: { grants: Grant[] }) {
  const { admin } = useRights();
  const sorted = grants.toSorted(
    (one, other) =>
      Number(other.role === "*") - Number(one.role === "*") ||
      one.role.toLowerCase().localeCompare(other.role.toLowerCase()) ||
      one.toolPattern.localeCompare(other.toolPattern),
  );
  const byRole = Map.groupBy(sorted, (grant) => grant.role.toLowerCase());
  return (
    <table className="table tools-table" aria-label={t("Grants", "권한")}>
      <thead>
        <tr>
          <th scope="col">{t("Tools", "도구")}</th>
          <th scope="col" className="wide-only">
            {t("Highest risk", "최대 위험도")}
          </th>
          <th scope="col" className="wide-only">
            {t("Approval", "승인")}
          </th>
          <th scope="col" className="wide-only">
            {t("Added", "추가")}
          </th>
          {admin && (
            <th scope="col">
              <span className="visually-hidden">{t("Actions", "동작")}</span>
            </th>
          )}
        </tr>
      </thead>
      {[...byRole].map(([key, own]) => (
        <tbody key={key}>
          <tr className="tools-group">
            <th scope="rowgroup" colSpan={admin ? 5 : 4}>
              {roleLabel(own[0]?.role ?? key)}
              <span>{t(plural(own.length, "grant"), `권한 ${own.length}개`)}</span>
            </th>
          </tr>
          {own.map((grant) => (
            <Row key={grant.id} grant={grant} />
          ))}
        </tbody>
      ))}
    </table>
  );
}

function Row({ grant }: { grant: Grant }) {
  const { admin } = useRights();
  const { toolPattern: pattern } = grant;
  const role = roleLabel(grant.role);
  const tools = address("/tools", { q: pattern, role: grant.role === "*" ? "" : grant.role });
  return (
    <tr>
      <th scope="row" className="tools-main">
        <Link className="tools-name" href={tools} data-item>
          {pattern}
        </Link>
        <span className="narrow-only cluster muted small">
          {maxRiskLabel(grant.maxRisk)}
          <ApprovalBadge grant={grant} />
        </span>
      </th>
      <td className="wide-only">{maxRiskLabel(grant.maxRisk)}</td>
      <td className="wide-only">
        <ApprovalBadge grant={grant} />
      </td>
      <td className="wide-only muted">
        <Time at={grant.createTime} />
      </td>
      {admin && (
        <td className="tools-actions">
          <IconButton
            small
            icon={Pencil}
            label={t(`Change ${pattern} for ${role}`, `${role}의 ${pattern} 권한 변경`)}
            onClick={go({ edit: grant.id })}
          />
          <ConfirmButton
            small
            icon={Trash2}
            label={t(`Delete ${pattern} for ${role}`, `${role}의 ${pattern} 권한 삭제`)}
            title={t("Delete this grant?", "이 권한을 삭제할까요?")}
            verb={t("Delete", "삭제")}
            act={() => call(rpc.deleteGrant, { id: grant.id })}
            done={t("Deleted", "삭제했습니다")}
          >
            {effectOfDeleting(grant)}
          </ConfirmButton>
        </td>
      )}
    </tr>
  );
}

function effectOfDeleting(grant: Grant): string {
  const [role, pattern] = [roleLabel(grant.role), grant.toolPattern];
  if (isWaiver(grant)) {
    return t(
      `${role} keeps ${pattern}, and its calls ask again wherever another grant says so.`,
      `${role}의 ${pattern} 사용은 그대로이고, 다른 권한이 승인을 요구하는 호출은 다시 승인을 요청합니다.`,
    );
  }
  const loses = t(
    `${role} loses ${pattern} at once, also for calls that wait for approval, unless another grant covers it.`,
    `다른 권한이 없다면 ${role}의 ${pattern} 사용이 바로 막히고, 승인을 기다리는 호출도 실행되지 않습니다.`,
  );
  const frees = t(
    " If another grant lets those tools run unasked, they no longer ask.",
    " 승인 없이 실행하게 하는 다른 권한이 있다면 더는 승인을 요청하지 않습니다.",
  );
  return grant.approval === Grant_Approval.ALLOW ? loses : loses + frees;
}

function NoGrants() {
  const { q, role } = useParameters();
  const clear = (q || role) && (
    <LinkButton href="/tools/grants">{t("Clear the filters", "필터 지우기")}</LinkButton>
  );
  return (
    <Empty icon={KeyRound} title={t("No grant is here", "권한이 없습니다")} action={clear}>
      {t(
        "A grant gives a role the tools whose names fit a pattern. Nothing runs until an admin adds one.",
        "권한은 이름이 패턴에 맞는 도구를 역할에 줍니다. 관리자가 추가하기 전에는 실행되지 않습니다.",
      )}
    </Empty>
  );
}

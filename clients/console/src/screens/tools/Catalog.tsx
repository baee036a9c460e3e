import { SearchX } from "lucide-react";
import { useRights } from "@/api/caller";
import type { Read } from "@/api/queries";
import { address, here, Link, navigate, setParameters, useParameters } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { LinkButton } from "@/ui/Button";
import { Filter, type Option, SearchBox } from "@/ui/fields";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded, More } from "@/ui/states";
import { RoleFilter, useToolCounts, useToolRoles } from "./choices";
import {
  ACCESSES,
  AccessMark,
  accessTo,
  BUILTIN,
  RiskBadge,
  sourceLabel,
  whyNotRunnable,
} from "./labels";
import { type MatrixRow, MOST_ROLES, useMatrix } from "./matrix";
import { ToolDrawer } from "./ToolDrawer";
import { ToolsPage } from "./ToolsPage";

/** Which role may run what. */
export function Catalog() {
  const { admin } = useRights();
  const { q = "", source = "", role = "", tool } = useParameters();
  const counts = useToolCounts();
  const roles = useToolRoles();
  // The empty role is the token's own, for one that names none.
  const columns = role ? [role] : roles?.length === 0 ? [""] : roles?.slice(0, MOST_ROLES);

  // By name alone, the builtins would lie scattered among the sources. So they are read apart.
  const filter = { query: q.trim(), role };
  const builtins = useMatrix({ ...filter, sourceId: BUILTIN }, source ? undefined : columns);
  const pages = useMatrix({ ...filter, sourceId: source }, columns);
  const imported = pages.data?.filter((row) => row.tool.sourceId !== BUILTIN);
  const all: Read<MatrixRow[]> = {
    data: imported && builtins.data?.concat(imported),
    error: pages.error ?? builtins.error,
    isFetching: pages.isFetching,
    refetch: () => Promise.all([builtins.refetch(), pages.refetch()]),
  };

  const sources = [BUILTIN, ...counts.keys()].map((id): Option => [id, sourceLabel(id)]);
  const toolbar = (
    <>
      <SearchBox
        label={t("Find a tool by name", "이름으로 도구 찾기")}
        value={q}
        onChange={(q) => setParameters({ q })}
      />
      <div className="cluster">
        <Filter
          label={t("Source", "소스")}
          value={source}
          onChange={(source) => setParameters({ source })}
          options={[["", t("All sources", "모든 소스")], ...sources]}
        />
        <RoleFilter />
      </div>
    </>
  );
  const add = admin && (
    <NewButton onClick={() => navigate(address("/tools/sources", { edit: "new" }))}>
      {t("Add source", "소스 추가")}
    </NewButton>
  );
  return (
    <ToolsPage toolbar={toolbar} actions={add} layout="fill">
      <Loaded from={source ? pages : all}>
        {(rows) =>
          rows.length ? (
            <>
              <div className="tools-matrix" key={`${q}/${source}/${role}`}>
                <Matrix rows={rows} roles={columns ?? []} counts={q || role ? undefined : counts} />
                <More of={pages} />
              </div>
              <Legend hiddenRoles={role ? 0 : (roles?.length ?? 0) - MOST_ROLES} />
            </>
          ) : (
            <NoTools />
          )
        }
      </Loaded>
      {tool && <ToolDrawer key={tool} name={tool} />}
    </ToolsPage>
  );
}

interface MatrixProps {
  rows: MatrixRow[];
  roles: string[];
  counts: Map<string, number> | undefined;
}

function Matrix({ rows, roles, counts }: MatrixProps) {
  const bySource = Map.groupBy(rows, (row) => row.tool.sourceId);
  return (
    <table className="table" aria-label={t("Tools by role", "역할별 도구")}>
      <thead>
        <tr>
          <th scope="col">{t("Tool", "도구")}</th>
          <th scope="col" className="wide-only">
            {t("Risk", "위험도")}
          </th>
          {roles.map((role) => (
            <th key={role} scope="col" className="tools-role" title={role}>
              <span>{role || t("You", "나")}</span>
            </th>
          ))}
        </tr>
      </thead>
      {[...bySource].map(([id, own]) => {
        const count = counts?.get(id);
        return (
          <tbody key={id}>
            <tr className="tools-group">
              <th scope="rowgroup">
                {sourceLabel(id)}
                {!!count && (
                  <span>{t(plural(count, "tool"), `도구 ${formatNumber(count)}개`)}</span>
                )}
              </th>
              <td className="wide-only" />
              <td colSpan={roles.length} />
            </tr>
            {own.map((row) => (
              <Row key={row.tool.name} {...row} roles={roles} />
            ))}
          </tbody>
        );
      })}
    </table>
  );
}

function Row({ tool, approvals, roles }: MatrixRow & { roles: string[] }) {
  const why = whyNotRunnable(tool);
  const href = here({ tool: tool.name });
  return (
    // The link is for keyboards. It can't stretch over the row, as its cell sticks to the side.
    <tr
      className="tools-row"
      onClick={(event) => (event.target as Element).closest("a") || navigate(href)}
    >
      <th scope="row">
        <Link className="row-link tools-name" href={href} data-item>
          {tool.name}
        </Link>
        <span className="truncate muted small" title={why || undefined}>
          {why || tool.description.slice(0, 300)}
        </span>
      </th>
      <td className="wide-only">
        <RiskBadge risk={tool.risk} />
      </td>
      {roles.map((role) => (
        <td key={role} className="tools-role">
          <AccessMark access={accessTo(tool, approvals.get(role))} />
        </td>
      ))}
    </tr>
  );
}

function Legend({ hiddenRoles }: { hiddenRoles: number }) {
  return (
    <div className="tools-legend muted small">
      <span className="cluster narrow-only" aria-hidden>
        {ACCESSES.map((access) => (
          <AccessMark key={access} access={access} />
        ))}
      </span>
      <span className="wide-only">
        {t(
          "Nothing runs without a grant. A call that asks waits in the inbox until a person decides.",
          "권한이 없으면 실행되지 않습니다. 승인이 필요한 호출은 사람이 결정할 때까지 받은 요청에서 기다립니다.",
        )}
      </span>
      {hiddenRoles > 0 && (
        <span>
          {t(
            `Choose a role above to see the other ${hiddenRoles}.`,
            `나머지 역할 ${hiddenRoles}개는 위에서 선택해 보세요.`,
          )}
        </span>
      )}
    </div>
  );
}

function NoTools() {
  const { q, source, role } = useParameters();
  const filtered = q || source || role;
  const actions = filtered && (
    <>
      <LinkButton href="/tools">{t("Clear the filters", "필터 지우기")}</LinkButton>
      {q && (
        <LinkButton href={address("/tools/try", { task: q, role })}>
          {t("Try it as a task", "할 일로 찾아보기")}
        </LinkButton>
      )}
    </>
  );
  return (
    <Empty icon={SearchX} title={t("No tool is here", "도구가 없습니다")} action={actions}>
      {q
        ? t(
            "This looks only at names. To find a tool by what it does, try a task.",
            "여기서는 이름만 찾습니다. 하는 일로 찾으려면 할 일로 찾아보세요.",
          )
        : t(
            "A role has only the tools that an admin has granted it.",
            "역할은 관리자가 권한을 준 도구만 사용할 수 있습니다.",
          )}
    </Empty>
  );
}

import { Grant_Approval, type Tool, Tool_Risk } from "hivecorp-client/tools";
import { matches } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { useSettled } from "@/lib/timing";
import { Failure, Notice } from "@/ui/states";
import { appliesTo, askingGrants, covers, highestRisk, isWaiver, type Terms } from "./grantRules";
import { type Access, AccessMark, roleLabel } from "./labels";

const MOST_TOOLS = 1000;
const MOST_NAMES = 4;

function someNames(tools: Tool[]): string {
  const names = tools.slice(0, MOST_NAMES).map((tool) => tool.name);
  return [...names, ...(tools.length > MOST_NAMES ? ["…"] : [])].join(", ");
}

/** What a grant with these terms would do, among all of the company's grants once it is saved. */
export function Coverage({ terms, grants }: { terms: Terms; grants: Terms[] }) {
  const query = useSettled(terms.toolPattern);
  const read = useRpc(rpc.listTools, { query, pageSize: MOST_TOOLS }, { enabled: !!query });
  const page = query === terms.toolPattern ? read.data : undefined;
  const fitting = page?.tools.filter((tool) => matches(query, tool.name)) ?? [];
  const sameRole = grants.filter((grant) => appliesTo(grant, terms.role));
  // A waiver holds only for what another grant gives.
  const giving = (terms.role === "*" ? grants : sameRole).filter((grant) => !isWaiver(grant));
  const covered = new Set(
    fitting.filter((tool) => covers(terms, tool) && giving.some((grant) => covers(grant, tool))),
  );
  const allowed = [...covered].filter((tool) => !askingGrants([terms], tool).length);
  const running = [...covered].filter((tool) => !askingGrants(sameRole, tool).length);
  const overruling = [...new Set(allowed.flatMap((tool) => askingGrants(sameRole, tool)))];
  const runs = new Set(running);
  const groups: [Access, Tool[]][] = [
    ["runs", running],
    ["asks", [...covered].filter((tool) => !runs.has(tool))],
    ["none", fitting.filter((tool) => !covered.has(tool))],
  ];
  return (
    <>
      <DangerWarning terms={terms} running={running} isWhole={!!page && !page.nextPageToken} />
      <section className="tools-coverage" aria-label={t("What it covers", "적용 범위")}>
        <p aria-live="polite" className={page ? "strong" : "muted"}>
          {page
            ? summary(covered.size, fitting.length, !!page.nextPageToken)
            : t("The tools that it covers will show here.", "적용되는 도구가 여기에 표시됩니다.")}
        </p>
        {groups.map(
          ([access, tools]) =>
            tools.length > 0 && (
              <div key={access} className="tools-covered">
                <AccessMark access={access} />
                <span className="number">{formatNumber(tools.length)}</span>
                <code className="muted clamp">{someNames(tools)}</code>
              </div>
            ),
        )}
        {isWaiver(terms) && (
          <p className="muted small">
            {t(
              "A waiver grants nothing by itself. It lets calls run that the role's older grants would ask about.",
              "면제만으로는 도구를 쓸 수 없습니다. 이 역할의 기존 권한이 승인을 요청하던 호출을 바로 실행하게 합니다.",
            )}
          </p>
        )}
        {page && query.includes("*") && (
          <p className="muted small">
            {t(
              "It also covers tools that are added later.",
              "나중에 추가되는 도구에도 적용됩니다.",
            )}
          </p>
        )}
        <Failure error={read.error} retry={read.refetch} />
      </section>

      {overruling.length > 0 && <Overruled by={overruling} />}
    </>
  );
}

function summary(covered: number, fitting: number, hasMore: boolean): string {
  const count = formatNumber(covered);
  if (hasMore) {
    return t(
      `It covers at least ${plural(covered, "tool")}; not all were counted.`,
      `도구 ${count}개 이상에 적용됩니다. 전부 세지는 않았습니다.`,
    );
  }
  if (fitting) return t(`It covers ${plural(covered, "tool")}.`, `도구 ${count}개에 적용됩니다.`);
  return t(
    "No tool's name fits. Check the spelling and the capitals.",
    "이름이 맞는 도구가 없습니다. 철자와 대소문자를 확인해 주세요.",
  );
}

function DangerWarning(props: { terms: Terms; running: Tool[]; isWhole: boolean }) {
  const { terms, running, isWhole } = props;
  const allowsAny =
    (terms.approval === Grant_Approval.ALLOW || isWaiver(terms)) &&
    highestRisk(terms) === Tool_Risk.DANGEROUS;
  const dangerous = running.filter((tool) => tool.risk === Tool_Risk.DANGEROUS);
  const mayCoverMore = !isWhole || terms.toolPattern.includes("*");
  if (!(allowsAny && terms.toolPattern && (dangerous.length || mayCoverMore))) return null;
  const title = dangerous.length
    ? t("Dangerous tools would run unasked", "위험한 도구가 승인 없이 실행됩니다")
    : t(
        "Any dangerous tool that fits would run unasked",
        "패턴에 맞는 위험한 도구는 승인 없이 실행됩니다",
      );
  return (
    <Notice tone={dangerous.length ? "bad" : "waiting"} title={title}>
      {dangerous.length > 0 && <p className="mono text">{someNames(dangerous)}</p>}
      {t(
        "Such a tool can destroy data or run code. To prevent that, lower the highest risk, or let calls ask.",
        "데이터를 지우거나 코드를 실행할 수 있는 도구입니다. 막으려면 최대 위험도를 낮추거나 승인을 요청하게 해 주세요.",
      )}
    </Notice>
  );
}

function Overruled({ by }: { by: Terms[] }) {
  const named = by
    .slice(0, MOST_NAMES)
    .map((each) => `${each.toolPattern} (${roleLabel(each.role)})`);
  return (
    <Notice title={t("Some calls will still ask", "일부 호출은 여전히 승인이 필요합니다")}>
      <p className="text">
        {t(
          `Where grants overlap, asking wins. To let them run, waive asking, or change or delete ${named.join(", ")}.`,
          `권한이 겹치면 승인 요청이 우선합니다. 바로 실행하려면 승인을 면제하거나 다음 권한을 바꾸거나 삭제해 주세요: ${named.join(", ")}`,
        )}
      </p>
    </Notice>
  );
}

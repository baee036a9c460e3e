import type { Source } from "hivecorp-client/tools";
import { Plug, Plus } from "lucide-react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { usePages } from "@/api/queries";
import { here, Link, useParameters } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { useGrants } from "./choices";
import { reaches } from "./grantRules";
import { BUILTIN, sourceAddress, sourceKindLabel } from "./labels";
import { SourceDialog } from "./SourceDialog";
import { SourceDrawer } from "./SourceDrawer";
import { Jobs } from "./slow";
import { AdminsOnly, go, ToolsPage } from "./ToolsPage";

export function Sources() {
  const { admin } = useRights();
  const { id, edit } = useParameters();
  const pages = usePages(
    rpc.listSources,
    {},
    (page) => page.sources.filter((source) => source.id !== BUILTIN),
    { enabled: admin },
  );
  if (!admin) return <AdminsOnly />;
  const add = <NewButton onClick={go({ edit: "new" })}>{t("Add source", "소스 추가")}</NewButton>;
  return (
    <ToolsPage actions={add}>
      {!(id || edit) && <Jobs kind="source" />}
      <Loaded from={pages}>
        {(sources) => (sources.length ? <Table sources={sources} /> : <NoSources />)}
      </Loaded>
      <More of={pages} />
      {id && <SourceDrawer key={id} id={id} />}
      {edit === "new" && <SourceDialog />}
    </ToolsPage>
  );
}

function Table({ sources }: { sources: Source[] }) {
  const grants = useGrants().data;
  return (
    <table className="table tools-table" aria-label={t("Sources", "소스")}>
      <thead>
        <tr>
          <th scope="col">{t("Source", "소스")}</th>
          <th scope="col">
            <span className="visually-hidden">{t("To look at", "확인할 점")}</span>
          </th>
          <th scope="col" className="wide-only">
            {t("Kind", "종류")}
          </th>
          <th scope="col" className="number">
            {t("Tools", "도구")}
          </th>
          <th scope="col" className="wide-only">
            {t("Synced", "동기화")}
          </th>
        </tr>
      </thead>
      <tbody>
        {sources.map((source) => {
          const warnings = source.warnings.length;
          const about = [source.description.split("\n", 1)[0], sourceAddress(source)];
          return (
            <tr key={source.id}>
              <th scope="row" className="tools-main">
                <Link className="row-link strong truncate" href={here({ id: source.id })} data-item>
                  {source.id}
                </Link>
                <span className="truncate muted small">{about.filter(Boolean).join(" · ")}</span>
              </th>
              <td>
                <span className="tools-flags">
                  {grants?.every((grant) => !reaches(grant, source.id)) && (
                    <Badge>{t("Not granted", "권한 없음")}</Badge>
                  )}
                  {warnings > 0 && (
                    <Badge tone="waiting">
                      {t(plural(warnings, "warning"), `경고 ${formatNumber(warnings)}개`)}
                    </Badge>
                  )}
                </span>
              </td>
              <td className="wide-only">{sourceKindLabel(source)}</td>
              <td className="number">{formatNumber(source.toolCount)}</td>
              <td className="wide-only muted">
                <Time at={source.updateTime} />
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function NoSources() {
  const add = (
    <Button icon={Plus} onClick={go({ edit: "new" })}>
      {t("Add the first source", "첫 소스 추가")}
    </Button>
  );
  return (
    <Empty icon={Plug} title={t("No sources yet", "아직 소스가 없습니다")} action={add}>
      {t(
        "Agents have only the built-in tools. Add an OpenAPI document or an MCP server, and each of its operations becomes a tool.",
        "지금은 기본 도구만 있습니다. OpenAPI 문서나 MCP 서버를 추가하면 각 기능이 도구가 됩니다.",
      )}
    </Empty>
  );
}

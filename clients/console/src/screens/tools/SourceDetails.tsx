import type { Source, SyncReport } from "hivecorp-client/tools";
import { Plus } from "lucide-react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { address, Link, to } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Badge, type Tone } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Facts, Section } from "@/ui/Page";
import { Loaded, Notice } from "@/ui/states";
import { Time } from "@/ui/Time";
import { useGrants } from "./choices";
import { GrantList } from "./GrantList";
import { reaches } from "./grantRules";
import { BUILTIN, sourceAddress, sourceKindLabel, whyNotRunnable } from "./labels";
import { isCalled, sourceValues } from "./sourceForm";

const MOST_NAMES = 100;

export function SourceDetails({ source }: { source: Source }) {
  const { id, toolCount, warnings } = source;
  const { fixedHeaders, fixedArguments } = sourceValues(source);
  const code = (text: string) => text && <code className="text">{text}</code>;
  const tools = (
    <Link href={address("/tools", { source: id })}>
      {t(plural(toolCount, "tool"), `도구 ${formatNumber(toolCount)}개`)}
    </Link>
  );
  const isApi = source.kind.case === "openapi";
  const ownServer = isApi && t("The document's server", "문서에 적힌 서버");
  const credentials = source.hasCredential ? t("Set", "설정됨") : t("None", "없음");
  return (
    <>
      {source.description && <About text={source.description} />}
      <Facts
        facts={[
          [t("Tools", "도구"), tools],
          [t("Kind", "종류"), sourceKindLabel(source)],
          [t("Address", "주소"), code(sourceAddress(source)) || ownServer],
          [t("Credentials", "인증 정보"), isCalled(source) && credentials],
          [t("Fixed headers", "고정 헤더"), code(fixedHeaders)],
          [t("Fixed arguments", "고정 인자"), code(fixedArguments)],
          [t("Added", "추가"), <Time key="time" at={source.createTime} />],
        ]}
      />
      <Unrunnable id={id} />
      {id !== BUILTIN && <SourceGrants id={id} />}
      {warnings.length > 0 && (
        <Section
          title={t(plural(warnings.length, "warning"), `경고 ${formatNumber(warnings.length)}개`)}
          level={3}
        >
          <Code>{warnings.join("\n\n")}</Code>
        </Section>
      )}
      <Section
        title={t("Last sync", "마지막 동기화")}
        level={3}
        actions={
          <span className="muted small">
            <Time at={source.updateTime} />
          </span>
        }
      >
        {source.lastSync && <Report report={source.lastSync} />}
      </Section>
    </>
  );
}

/** A source may say 4,000 characters of itself, which would push all else out of view. */
function About({ text }: { text: string }) {
  const isLong = text.length > 400 || text.split("\n").length > 6;
  return isLong ? <Code>{text}</Code> : <p className="text">{text}</p>;
}

/** What keeps one of a source's tools from running, such as a missing address, keeps them all. */
function Unrunnable({ id }: { id: string }) {
  const tools = useRpc(rpc.listTools, { sourceId: id, pageSize: 5 }).data?.tools ?? [];
  const on = tools.filter((tool) => !tool.disabled);
  if (!(on[0] && on.every((tool) => tool.unavailableReason))) return null;
  return (
    <Notice
      tone="waiting"
      title={t("Hive can't run its tools", "이 소스의 도구는 실행할 수 없습니다")}
    >
      <p className="text">{whyNotRunnable(on[0])}</p>
    </Notice>
  );
}

function SourceGrants({ id }: { id: string }) {
  const href = address("/tools/grants", { edit: "new", pattern: `${id}__*` });
  const add = (variant?: "primary") => (
    <LinkButton small variant={variant} icon={Plus} href={href}>
      {t("Grant to a role", "역할에 권한 주기")}
    </LinkButton>
  );
  return (
    <Loaded from={useGrants()}>
      {(all) => {
        const grants = all.filter((grant) => reaches(grant, id));
        return grants.length ? (
          <Section title={t("Grants", "권한")} level={3} actions={add()}>
            <GrantList grants={grants} />
          </Section>
        ) : (
          <Notice
            tone="info"
            title={t("No role has these tools yet", "아직 이 도구를 쓸 수 있는 역할이 없습니다")}
            action={add("primary")}
          >
            {t(
              "Agents can find and run them once they are granted.",
              "권한을 주면 에이전트가 찾아서 실행할 수 있습니다.",
            )}
          </Notice>
        );
      }}
    </Loaded>
  );
}

function Report({ report }: { report: SyncReport }) {
  const parts: [label: string, tone: Tone, count: number, names: string[]][] = [
    [t("Removed", "삭제됨"), "bad", report.removedCount, report.removed],
    [t("Changed", "바뀜"), "info", report.changedCount, report.changed],
    [t("Added", "추가됨"), "good", report.addedCount, report.added],
  ];
  const differing = parts.filter(([, , count]) => count > 0);
  if (!differing.length) {
    return <p className="muted">{t("No tool changed.", "바뀐 도구가 없습니다.")}</p>;
  }
  return differing.map(([label, tone, count, names]) => (
    <div key={tone} className="tools-report">
      <Badge tone={tone}>{`${label} ${formatNumber(count)}`}</Badge>
      <ul aria-label={label} className="mono">
        {names.slice(0, MOST_NAMES).map((name) => (
          <li key={name} className="truncate">
            {names === report.removed ? name : <Link href={to.tool(name)}>{name}</Link>}
          </li>
        ))}
      </ul>
      {count > MOST_NAMES && (
        <p className="muted small">
          {t(
            `and ${formatNumber(count - MOST_NAMES)} more`,
            `외 ${formatNumber(count - MOST_NAMES)}개`,
          )}
        </p>
      )}
    </div>
  ));
}

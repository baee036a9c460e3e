import type { Metrics, Metrics_Week } from "hivecorp-client/growth";
import { ChartColumn, RotateCw, SquareKanban } from "lucide-react";
import { growth } from "@/api/growth";
import { useRpc } from "@/api/queries";
import { here, Link, setParameters, useParameters } from "@/lib/address";
import { formatExactDollars } from "@/lib/format";
import { t } from "@/lib/language";
import { useAgentOptions, useRoomOptions } from "@/parts/choices";
import { Button, LinkButton } from "@/ui/Button";
import { BarChart } from "@/ui/Chart";
import { Filter } from "@/ui/fields";
import { Section } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { Changes, marksByWeek } from "./Changes";
import { Figure } from "./Figure";
import { GrowthPage } from "./GrowthPage";
import { figuresOf, type Measure, measuresFor, weekLabel } from "./measures";

const PERIODS = [4, 12, 26, 52];
const FRESH_MS = 300_000;

export function Figures() {
  const { weeks: period, room = "", agent = "" } = useParameters();
  const weeks = PERIODS.find((each) => String(each) === period) ?? 12;
  const metrics = useRpc(
    growth.getMetrics,
    { weeks, roomId: room, agentId: agent },
    { freshMs: FRESH_MS },
  );
  const toolbar = (
    <>
      <Filter
        label={t("Period", "기간")}
        value={String(weeks)}
        onChange={(weeks) => setParameters({ weeks })}
        options={PERIODS.map((each) => [String(each), t(`Last ${each} weeks`, `최근 ${each}주`)])}
      />
      <Filter
        label={t("Agent", "에이전트")}
        value={agent}
        onChange={(agent) => setParameters({ agent })}
        options={[["", t("All agents", "모든 에이전트")], ...useAgentOptions()]}
      />
      <Filter
        label={t("Room", "대화방")}
        value={room}
        onChange={(room) => setParameters({ room })}
        options={useRoomOptions()}
      />
    </>
  );
  const again = (
    <Button icon={RotateCw} busy={metrics.isFetching} onClick={() => metrics.refetch()}>
      {t("Count again", "다시 집계")}
    </Button>
  );
  return (
    <GrowthPage toolbar={toolbar} actions={again} layout="padded">
      <Loaded from={metrics}>{(metrics) => <Report metrics={metrics} />}</Loaded>
    </GrowthPage>
  );
}

function Report({ metrics }: { metrics: Metrics }) {
  const measures = measuresFor(figuresOf(metrics.totals));
  const changes = metrics.marks.length > 0 && <Changes marks={metrics.marks} measures={measures} />;
  if (!metrics.weeks.length) {
    const board = (
      <LinkButton href="/board" icon={SquareKanban}>
        {t("Go to the board", "보드로 가기")}
      </LinkButton>
    );
    return (
      <>
        <Empty
          icon={ChartColumn}
          title={t("Nothing was done in this period", "이 기간에 한 일이 없습니다")}
          action={board}
        >
          {t(
            "Finished tasks and rated answers are counted here by week. Widen the filters, or give an agent a task.",
            "완료한 작업과 평가받은 답변이 주 단위로 집계됩니다. 조건을 넓히거나 에이전트에게 작업을 맡겨 보세요.",
          )}
        </Empty>
        {changes}
      </>
    );
  }
  return (
    <>
      <div className="growth-charts">
        {measures.map((measure) => (
          <WeeklyChart key={measure.name} measure={measure} metrics={metrics} />
        ))}
      </div>
      {changes}
      <ByAgent weeks={metrics.weeks} measures={measures} />
    </>
  );
}

/** The axis steps in round numbers of this many seconds. */
function timeUnit(longest: number): [seconds: number, name: string] {
  if (longest >= 3 * 3600) return [3600, t(" hr", "시간")];
  return longest >= 180 ? [60, t(" min", "분")] : [1, t(" sec", "초")];
}

function WeeklyChart({ measure, metrics }: { measure: Measure; metrics: Metrics }) {
  const { name, color, unit } = measure;
  const readings = metrics.totals.map((week) => measure.read(figuresOf([week])));
  const highest = Math.max(...readings.map((each) => each?.value ?? 0));
  const [scale, suffix] = unit === "seconds" ? timeUnit(highest) : [1, ""];
  const overall = (
    <p className="growth-overall">
      <Figure measure={measure} of={figuresOf(metrics.totals)} />
    </p>
  );
  return (
    <div className="card">
      <Section title={name} actions={overall}>
        <BarChart
          title={name}
          labels={metrics.totals.map((week) => weekLabel(week.firstDay))}
          series={[{ name, color, values: readings.map((each) => each && each.value / scale) }]}
          counts={readings.map((each) => each?.count)}
          marks={marksByWeek(metrics)}
          format={suffix ? (value) => Number(value.toFixed(1)) + suffix : measure.format}
          formatTick={unit === "dollars" ? formatExactDollars : undefined}
          whole={unit === "count" || unit === "seconds"}
          top={unit === "share" ? 1 : 0}
          caption={measure.meaning}
        />
      </Section>
    </div>
  );
}

function ByAgent({ weeks, measures }: { weeks: Metrics_Week[]; measures: Measure[] }) {
  const title = t("By agent and week", "에이전트별 주간 지표");
  const byWeek = [...Map.groupBy(weeks, (week) => week.firstDay)].reverse();
  return (
    <Section title={title}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div className="growth-box growth-wide" tabIndex={0}>
        <table className="table" aria-label={title}>
          <thead>
            <tr>
              <th scope="col">{t("Week of", "주 시작일")}</th>
              <th scope="col">{t("Agent", "에이전트")}</th>
              {measures.map(({ name, shortName }) => (
                <th key={name} scope="col" className="number" title={name}>
                  {shortName}
                </th>
              ))}
            </tr>
          </thead>
          {byWeek.map(([firstDay, agents]) => (
            <tbody key={firstDay}>
              {agents.map(({ agentId, figures }, place) => (
                <tr key={agentId}>
                  {place === 0 && (
                    <th scope="rowgroup" rowSpan={agents.length} className="muted">
                      {weekLabel(firstDay, true)}
                    </th>
                  )}
                  <th scope="row">
                    <Link
                      className="truncate growth-agent"
                      href={here({ agent: agentId })}
                      data-item
                    >
                      {agentId}
                    </Link>
                  </th>
                  {measures.map((measure) => (
                    <td key={measure.name} className="number">
                      <Figure measure={measure} of={[figures]} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          ))}
        </table>
      </div>
    </Section>
  );
}

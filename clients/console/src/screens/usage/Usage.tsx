import type { DailyOutcomes, DailyUsage } from "hivecorp-client/agent";
import { ChartColumn, MessageSquare } from "lucide-react";
import { rpc } from "@/api/calls";
import { useAll } from "@/api/queries";
import { setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { useAgentOptions, useRoomOptions } from "@/parts/choices";
import { LinkButton } from "@/ui/Button";
import { Filter } from "@/ui/fields";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { Breakdown } from "./Breakdown";
import { OutcomesChart, SpendingChart } from "./charts";
import { lastDays } from "./figures";
import { Totals } from "./Totals";
import "./usage.css";

const PERIODS = [7, 30, 90];
const LIVE = { everyMs: 120_000, keepPrevious: true };

export function Usage() {
  const { days: period, room = "", agent = "" } = useParameters();
  const days = lastDays(PERIODS.find((each) => String(each) === period) ?? 30);
  const request = { firstDay: days[0], roomId: room, agentId: agent };
  const usage = useAll(rpc.listUsage, request, (page) => page.dailyUsages, LIVE);
  const outcomes = useAll(rpc.listOutcomes, request, (page) => page.dailyOutcomes, LIVE);
  const rooms = useRoomOptions();
  const agents = useAgentOptions();

  const toolbar = (
    <>
      <Filter
        label={t("Period", "기간")}
        value={String(days.length)}
        onChange={(days) => setParameters({ days })}
        options={PERIODS.map((each) => [String(each), t(`Last ${each} days`, `최근 ${each}일`)])}
      />
      <Filter
        label={t("Agent", "에이전트")}
        value={agent}
        onChange={(agent) => setParameters({ agent })}
        options={[["", t("All agents", "모든 에이전트")], ...agents]}
      />
      <Filter
        label={t("Room", "대화방")}
        value={room}
        onChange={(room) => setParameters({ room })}
        options={rooms}
      />
      <span className="usage-zone muted small wide-only">
        {t("Days are in UTC", "날짜는 UTC 기준입니다")}
      </span>
    </>
  );
  return (
    <Page title={t("Usage", "사용량")} toolbar={toolbar} layout="padded">
      <Loaded from={usage}>
        {(usage) => (
          <Loaded from={outcomes}>
            {(outcomes) => <Report days={days} usage={usage} outcomes={outcomes} />}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

interface ReportProps {
  days: string[];
  usage: DailyUsage[];
  outcomes: DailyOutcomes[];
}

function Report({ days, usage, outcomes }: ReportProps) {
  if (!(usage.length || outcomes.length)) {
    const chat = (
      <LinkButton href="/chat" icon={MessageSquare}>
        {t("Talk to an agent", "에이전트와 대화하기")}
      </LinkButton>
    );
    return (
      <Empty icon={ChartColumn} title={t("Nothing was used", "사용 기록이 없습니다")} action={chat}>
        {t(
          "Each answer's cost and outcome is counted here. Widen the filters, or start a chat.",
          "답변마다 비용과 결과가 여기에 집계됩니다. 조건을 넓히거나 대화를 시작해 보세요.",
        )}
      </Empty>
    );
  }
  return (
    <>
      <Totals usage={usage} outcomes={outcomes} />
      <div className="usage-pair">
        <SpendingChart days={days} usage={usage} />
        <OutcomesChart days={days} outcomes={outcomes} />
        <Breakdown by="agent" usage={usage} />
        <Breakdown by="room" usage={usage} />
      </div>
    </>
  );
}

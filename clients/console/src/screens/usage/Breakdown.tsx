import type { DailyUsage } from "hivecorp-client/agent";
import { here, Link } from "@/lib/address";
import { formatCompact, formatDollars } from "@/lib/format";
import { t } from "@/lib/language";
import { Meter } from "@/ui/Badge";
import { Section } from "@/ui/Page";
import { costOf, ranked, tokensOf, unpricedOf } from "./figures";

const MOST_ROWS = 12;

/** Who spent most. A row narrows the whole screen to that agent or room. */
export function Breakdown({ by, usage }: { by: "agent" | "room"; usage: DailyUsage[] }) {
  const isAgent = by === "agent";
  const groups = ranked(usage, (row) => (isAgent ? row.agentId : row.roomId));
  const named = groups.filter(([id]) => id).slice(0, MOST_ROWS);
  const others = groups.filter((group) => !named.includes(group)).flatMap(([, rows]) => rows);
  if (others.length) named.push(["", others]);
  const measure = costOf(usage) ? costOf : tokensOf;
  const total = measure(usage);
  return (
    <div className="card usage-breakdown">
      <Section title={isAgent ? t("By agent", "에이전트별") : t("By room", "대화방별")}>
        <table className="table">
          <thead>
            <tr>
              <th>{isAgent ? t("Agent", "에이전트") : t("Room", "대화방")}</th>
              <td className="wide-only" />
              <th className="number">{t("Tokens", "토큰")}</th>
              <th className="number">{t("Cost", "비용")}</th>
            </tr>
          </thead>
          <tbody>
            {named.map(([id, rows]) => (
              <tr key={id}>
                <td>
                  {id ? (
                    <Link className="row-link truncate" href={here({ [by]: id })} data-item>
                      {isAgent ? id : `#${id}`}
                    </Link>
                  ) : (
                    <span className="muted">{t("Others", "기타")}</span>
                  )}
                </td>
                <td className="wide-only">
                  <Meter share={measure(rows) / total} tone="neutral" />
                </td>
                <td className="number muted">{formatCompact(tokensOf(rows))}</td>
                <td className="number">
                  {unpricedOf(rows) && !costOf(rows) ? "–" : formatDollars(costOf(rows))}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Section>
    </div>
  );
}

// The applied changes: numbered marks on the charts, and each one's figures before and after.
import type { Metrics, Metrics_Mark } from "hivecorp-client/growth";
import { useState } from "react";
import { growth } from "@/api/growth";
import { useRpc } from "@/api/queries";
import { here, Link } from "@/lib/address";
import { t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { gistOf, headingOf } from "@/parts/proposal/labels";
import { Button } from "@/ui/Button";
import { Section } from "@/ui/Page";
import { Time } from "@/ui/Time";
import { Figure } from "./Figure";
import type { Measure } from "./measures";

const AT_ONCE = 10;

export function marksByWeek({ totals, marks }: Metrics) {
  return totals.map(({ firstDay }) => {
    const first = marks.findIndex((mark) => mark.firstDay === firstDay) + 1;
    const last = marks.findLastIndex((mark) => mark.firstDay === firstDay) + 1;
    if (!first) return undefined;
    const sign = first === last ? String(first) : `${first}–${last}`;
    const noun = first === last ? "Change" : "Changes";
    return { sign, text: t(`${noun} ${sign} applied`, `변경 ${sign} 적용`) };
  });
}

export function Changes({ marks, measures }: { marks: Metrics_Mark[]; measures: Measure[] }) {
  const [shown, setShown] = useState(AT_ONCE);
  return (
    <Section title={t("Applied changes", "적용한 변경")}>
      <p className="muted">
        {t(
          "The agents and rooms that each reaches, in the 14 days before and after. Other things changed in that time too, so a difference is no proof.",
          "변경이 닿는 에이전트와 대화방의 적용 전후 14일 지표입니다. 그 기간에 다른 것도 바뀌었으므로 차이가 곧 효과는 아닙니다.",
        )}
      </p>
      <ol className="stack tight">
        {marks
          .toReversed()
          .slice(0, shown)
          .map((mark, place) => (
            <Change
              key={mark.proposalId}
              mark={mark}
              number={marks.length - place}
              measures={measures}
            />
          ))}
      </ol>
      {marks.length > shown && (
        <div className="more">
          <Button small variant="ghost" onClick={() => setShown(shown + AT_ONCE)}>
            {t("Show more", "더 보기")}
          </Button>
        </div>
      )}
    </Section>
  );
}

function Change({
  mark,
  number,
  measures,
}: {
  mark: Metrics_Mark;
  number: number;
  measures: Measure[];
}) {
  const { proposalId: id, applyTime, revertTime } = mark;
  const proposal = useRpc(growth.getProposal, { id }).data;
  const gist = proposal && gistOf(proposal);
  const periods = [
    [t("Before", "적용 전"), mark.before],
    [t("After", "적용 후"), mark.after],
  ] as const;
  return (
    <li className="growth-box">
      <div className="growth-entry growth-change">
        <span className="chart-sign">{number}</span>
        <div className="grow">
          <Link className="row-link strong clamp" href={here({ id })} data-item>
            {proposal ? headingOf(proposal) : mark.title}
          </Link>
          {gist && <p className="clamp">{visible(gist)}</p>}
          <p className="muted small">
            {t("Applied: ", "적용: ")}
            <Time at={applyTime} />
            {revertTime && t(" · Undone: ", " · 되돌림: ")}
            <Time at={revertTime} />
          </p>
        </div>
      </div>
      <table className="table growth-compared growth-across">
        <thead>
          <tr>
            <td />
            {measures.map(({ name, shortName }) => (
              <th key={name} scope="col" className="number" title={name}>
                {shortName}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {periods.map(([name, figures]) => (
            <tr key={name}>
              <th scope="row" className="muted">
                {name}
              </th>
              {measures.map((measure) => (
                <td key={measure.name} className="number">
                  <Figure measure={measure} of={[figures]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <table className="table growth-compared growth-down">
        <thead>
          <tr>
            <td />
            {periods.map(([name]) => (
              <th key={name} scope="col" className="number">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {measures.map((measure) => (
            <tr key={measure.name}>
              <th scope="row" className="muted">
                {measure.shortName}
              </th>
              {periods.map(([name, figures]) => (
                <td key={name} className="number">
                  <Figure measure={measure} of={[figures]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </li>
  );
}

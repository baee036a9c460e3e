import { type KeyboardEvent, useState } from "react";
import { t } from "@/lib/language";
import "./chart.css";

export interface Series {
  name: string;
  /** A CSS colour, such as var(--chart-1). */
  color: string;
  /** One for each label. Undefined is no figure, which is not zero. */
  values: (number | undefined)[];
}

/** A short sign for the plot, and the same in words. */
export interface Note {
  sign: string;
  text: string;
}

interface ChartProps {
  title: string;
  labels: string[];
  series: Series[];
  format: (value: number) => string;
  formatTick?: (value: number) => string;
  /** The values are counts, so the axis has no fractions. */
  whole?: boolean;
  /** The axis reaches at least this, as that of a share reaches 1. */
  top?: number;
  /** In place of the legend, whose sums mean nothing for shares or means. */
  caption?: string;
  /** For each label, what its figure was counted from, such as 3/4. */
  counts?: (Note | undefined)[];
  /** For each label, what happened then. */
  marks?: (Note | undefined)[];
}

const GRID_LINES = 4;
const AXIS_LABELS = 4;
/** With more bars than this, the signs of neighbouring marks would overlap. */
const MOST_SIGNS = 13;
/** How many characters fit side by side above the bars. */
const ROOM = { narrow: 50, wide: 78 };

/** The step of an axis that reaches `highest`: 1, 2 or 5 times a power of ten. */
function axisStep(highest: number): number {
  const least = highest / GRID_LINES || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function sum(values: (number | undefined)[]): number {
  return values.reduce<number>((total, value) => total + (value ?? 0), 0);
}

/** Stacked bars. Pointing at one, or the arrow keys, tell its figures. */
export function BarChart(props: ChartProps) {
  const { title, labels, series, format, whole, top = 0, caption, counts, marks } = props;
  const { formatTick = format } = props;
  const [shown, setShown] = useState<number>();
  const at = (index: number) => series.map((each) => ({ ...each, value: each.values[index] ?? 0 }));
  const totals = labels.map((_, index) => sum(at(index).map((part) => part.value)));
  const highest = Math.max(top, ...totals);
  const step = Math.max(axisStep(highest), whole ? 1 : 0);
  const lines = Math.max(1, Math.ceil(highest / step));
  const ticks = Array.from({ length: lines + 1 }, (_, line) => (lines - line) * step);
  const last = labels.length - 1;
  const index = Math.min(shown ?? last, last);
  const parts = at(index).filter((part) => part.value);
  const hasFigure = (bar: number) => series.some((each) => each.values[bar] !== undefined);
  const total = hasFigure(index) ? format(totals[index] ?? 0) : t("No figure", "기록 없음");
  const remarks = [counts?.[index]?.text, marks?.[index]?.text].filter(Boolean);
  const amounts = caption ? [total] : parts.map((part) => `${part.name} ${format(part.value)}`);
  const figures = [...amounts, ...remarks].join(", ");
  const needed =
    labels.length * (1 + Math.max(0, ...(counts ?? []).map((each) => each?.sign.length ?? 0)));
  const areMarksDense =
    labels.length > MOST_SIGNS &&
    marks?.some((mark, bar) => mark && (marks[bar + 1] || marks[bar + 2]));
  const labelEvery = Math.ceil(labels.length / AXIS_LABELS);

  const onKeyDown = (event: KeyboardEvent) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    setShown(Math.max(0, Math.min(last, next)));
  };

  return (
    <figure className="chart" data-marked={!!marks}>
      <div className="chart-ticks" aria-hidden>
        {ticks.map((tick) => (
          <span key={tick}>{formatTick(tick)}</span>
        ))}
      </div>
      <div
        className="chart-plot"
        style={{ backgroundSize: `100% ${100 / lines}%` }}
        role="slider"
        tabIndex={0}
        aria-label={title}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={index}
        aria-valuetext={`${labels[index]}: ${figures || t("nothing", "없음")}`}
        onKeyDown={onKeyDown}
        onFocus={() => setShown(index)}
        onBlur={() => setShown(undefined)}
        onMouseLeave={() => setShown(undefined)}
      >
        {labels.map((label, bar) => (
          <div
            key={label}
            className="chart-slot"
            data-shown={bar === shown}
            onPointerEnter={() => setShown(bar)}
          >
            {marks?.[bar] && (
              <span className="chart-mark">
                <span className="chart-sign">{!areMarksDense && marks[bar].sign}</span>
              </span>
            )}
            {counts?.[bar] && needed <= ROOM.wide && (
              <span className={`chart-count ${needed > ROOM.narrow ? "wide-only" : ""}`}>
                {counts[bar].sign}
              </span>
            )}
            <div
              className="chart-bar"
              data-zero={!!caption && hasFigure(bar) && !totals[bar]}
              style={{ height: `${(100 * (totals[bar] ?? 0)) / (lines * step)}%` }}
            >
              {at(bar).map(({ name, color, value }) => (
                <i key={name} style={{ background: color, flexGrow: value / (totals[bar] || 1) }} />
              ))}
            </div>
            {(last - bar) % labelEvery === Math.floor(labelEvery / 2) && (
              <span className="chart-label">{label}</span>
            )}
          </div>
        ))}
        {shown !== undefined && (
          <div className="chart-tip" data-side={index > last / 2 ? "left" : "right"}>
            <Legend name={labels[index] ?? ""} figure={total} />
            {remarks.map((remark) => (
              <span key={remark} className="muted">
                {remark}
              </span>
            ))}
            {!caption &&
              parts.map(({ name, color, value }) => (
                <Legend key={name} name={name} color={color} figure={format(value)} />
              ))}
          </div>
        )}
      </div>
      <figcaption className="chart-legend">
        {caption ? (
          <span className="muted">{caption}</span>
        ) : (
          series.map(({ name, color, values }) => (
            <Legend key={name} name={name} color={color} figure={format(sum(values))} />
          ))
        )}
      </figcaption>
    </figure>
  );
}

function Legend({ name, color, figure }: { name: string; color?: string; figure: string }) {
  return (
    <span className="chart-key">
      {color && <i style={{ background: color }} />}
      <span className="grow truncate muted">{name}</span>
      <span className="number strong">{figure}</span>
    </span>
  );
}

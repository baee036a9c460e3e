import { Link_Kind } from "hivecorp-client/memory";
import { Brain } from "lucide-react";
import { useId, useLayoutEffect, useRef, useState } from "react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { Link } from "@/lib/address";
import { t } from "@/lib/language";
import { memoryTypeLabel } from "@/parts/labels";
import { HUB_RADIUS, layOut, type Placed } from "./layout";
import { arrowLabel, type Relation, relationLabel } from "./relations";
import { drawerOf, nameOf } from "./summary";

/** A memory among its neighbours. It is drawn at its true size, so that its text stays legible. */
export function Graph({ relations }: { relations: Relation[] }) {
  const figure = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (figure.current) observer.observe(figure.current);
    return () => observer.disconnect();
  }, []);
  const arrow = useId();
  const { height, hub, trunk, caption, placed } = layOut(relations, width);
  const drawn = placed.reduce((sum, each) => sum + each.relations.length, 0);

  return (
    <figure ref={figure} className="memory-graph" aria-label={t("Graph of links", "연결 그래프")}>
      {width > 0 && (
        // biome-ignore lint/a11y/noSvgWithoutTitle: the figure has its name, and it holds links
        <svg width="100%" height={height}>
          <marker
            id={arrow}
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto-start-reverse"
          >
            <path d="M0,0.5 L8,4 L0,7.5 Z" />
          </marker>
          {trunk && <path d={trunk} className="memory-trunk" />}
          {placed.map((each) => (
            <Spoke key={each.first.direction + each.first.otherId} placed={each} arrow={arrow} />
          ))}
          <g className="memory-hub">
            <circle cx={hub.x} cy={hub.y} r={HUB_RADIUS} />
            <Brain aria-hidden x={hub.x - 10} y={hub.y - 10} size={20} />
          </g>
          <foreignObject {...caption}>
            <p className="memory-hub-caption">{t("This memory", "이 기억")}</p>
          </foreignObject>
        </svg>
      )}
      {drawn < relations.length && (
        <figcaption className="muted small">
          {t(
            `The graph shows ${drawn} of the links. The list has them all.`,
            `그래프에는 연결 ${drawn}개만 나옵니다. 전체는 목록에서 볼 수 있습니다.`,
          )}
        </figcaption>
      )}
    </figure>
  );
}

function Spoke({ placed, arrow }: { placed: Placed; arrow: string }) {
  const { first, relations, node, label, path } = placed;
  const other = useRpc(rpc.getMemory, { id: first.otherId }).data;
  const name = other ? nameOf(other) : "…";
  const [type, tone] = other ? memoryTypeLabel(other.type) : ["", "neutral"];
  const head = `url(#${arrow})`;
  return (
    <g
      className="memory-spoke"
      data-learned={first.link.learned}
      data-conflict={relations.some(({ link }) => link.kind === Link_Kind.CONTRADICTS)}
    >
      <path
        d={path}
        strokeWidth={1 + (first.link.weight ?? 1) * 0.35}
        markerStart={first.direction === "in" ? head : undefined}
        markerEnd={first.direction === "out" ? head : undefined}
      />
      <foreignObject {...label} aria-hidden>
        <p className="memory-edge-label">{[...new Set(relations.map(arrowLabel))].join(", ")}</p>
      </foreignObject>
      <foreignObject {...node}>
        <Link
          href={drawerOf(first.otherId, "links")}
          className={`memory-node tone-${tone}`}
          title={name}
          data-archived={other?.archived}
        >
          <span className="visually-hidden">{relations.map(relationLabel).join(", ")}: </span>
          <span className="strong truncate">{name}</span>
          <span className="memory-node-type truncate">
            {type}
            {other?.archived && t(" · Archived", " · 보관됨")}
          </span>
        </Link>
      </foreignObject>
    </g>
  );
}

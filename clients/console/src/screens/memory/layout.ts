// Where a graph's nodes and edges go. What leads to the memory comes before it, and what it leads
// to comes after: from left to right or, on a phone, from top to bottom.
import type { Relation } from "./relations";

const NODE_HEIGHT = 48;
export const HUB_RADIUS = 24;
const MOST_ON_A_SIDE = 6;
const PITCH = 60;
const MARGIN = 16;
const LABEL_WIDTH = 88;
const LEAST_WIDE = 560;

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A neighbour, with all of its links that run one way. */
export interface Neighbour {
  first: Relation;
  relations: Relation[];
}

export interface Placed extends Neighbour {
  node: Box;
  label: Box;
  /** From the hub to the node. */
  path: string;
}

export interface Layout {
  height: number;
  hub: { x: number; y: number };
  /** The line that the edges branch from, if they don't start at the hub itself. */
  trunk?: string;
  /** Where the hub's name goes. */
  caption: Box;
  placed: Placed[];
}

export function layOut(relations: Relation[], width: number): Layout {
  const [before, after] = sides(relations);
  return width < LEAST_WIDE ? downwards(before, after, width) : across(before, after, width);
}

function sides(relations: Relation[]): [Neighbour[], Neighbour[]] {
  const neighbours = new Map<string, Neighbour>();
  for (const relation of relations) {
    const key = relation.direction + relation.otherId;
    if (!neighbours.has(key)) neighbours.set(key, { first: relation, relations: [] });
    neighbours.get(key)?.relations.push(relation);
  }
  const running = (direction: Relation["direction"]) =>
    [...neighbours.values()].filter((each) => each.first.direction === direction);
  const [before, after] = [running("in"), running("out")];
  for (const each of running("both")) (before.length < after.length ? before : after).push(each);
  return [before.slice(0, MOST_ON_A_SIDE), after.slice(0, MOST_ON_A_SIDE)];
}

function across(before: Neighbour[], after: Neighbour[], width: number): Layout {
  const height = Math.max(before.length, after.length, 2.4) * PITCH + 2 * MARGIN;
  const nodeWidth = Math.round(width * 0.26);
  const shift = (before.length ? 0 : -0.27) + (after.length ? 0 : 0.27);
  const hub = { x: Math.round(width * (0.5 + shift)), y: height / 2 };
  const column = (neighbours: Neighbour[], side: 1 | -1) =>
    neighbours.map((neighbour, place): Placed => {
      const y = hub.y + (place - (neighbours.length - 1) / 2) * PITCH;
      const end = hub.x + side * (width / 2 - MARGIN - nodeWidth);
      const [start, level] = [hub.x + side * (HUB_RADIUS + 2), end - side * (LABEL_WIDTH - 12)];
      // The edges leave the hub fanned out, so that each one's arrowhead can be seen.
      const angle = ((y - hub.y) / PITCH) * 0.42;
      const [dx, dy] = [(start - hub.x) * Math.cos(angle), (HUB_RADIUS + 2) * Math.sin(angle)];
      const from = `${hub.x + dx},${hub.y + dy}`;
      const bend = `${hub.x + dx * 2.2},${hub.y + dy * 2.2} ${level - side * 36},${y}`;
      return {
        ...neighbour,
        node: nodeAt(side > 0 ? end : end - nodeWidth, y, nodeWidth),
        label: labelAt(side > 0 ? end - LABEL_WIDTH : end, y),
        path: `M${from} C${bend} ${level},${y} H${end - side * 2}`,
      };
    });
  const caption = { x: hub.x - 24, y: hub.y + HUB_RADIUS + 4, width: 48, height: 32 };
  return { height, hub, caption, placed: [...column(before, -1), ...column(after, 1)] };
}

function downwards(before: Neighbour[], after: Neighbour[], width: number): Layout {
  const rowY = (row: number) => MARGIN + (row + 0.5) * PITCH;
  const hub = { x: MARGIN + HUB_RADIUS - 6, y: rowY(before.length) };
  const left = hub.x + LABEL_WIDTH + 4;
  const rows = (neighbours: Neighbour[], side: 1 | -1) =>
    neighbours.map((neighbour, place): Placed => {
      const y = rowY(side > 0 ? before.length + 1 + place : place);
      return {
        ...neighbour,
        node: nodeAt(left, y, width - left - MARGIN + 6),
        label: labelAt(left - LABEL_WIDTH, y),
        path: `M${hub.x + 1},${y} H${left - 2}`,
      };
    });
  return {
    height: rowY(before.length + after.length + 0.5) + MARGIN,
    trunk: `M${hub.x},${rowY(0)} V${rowY(before.length + after.length)}`,
    hub,
    caption: { x: hub.x + HUB_RADIUS + 2, y: hub.y - 7, width: 80, height: 16 },
    placed: [...rows(before, -1), ...rows(after, 1)],
  };
}

function nodeAt(x: number, middle: number, width: number): Box {
  return { x, y: middle - NODE_HEIGHT / 2, width, height: NODE_HEIGHT };
}

function labelAt(x: number, line: number): Box {
  return { x, y: line - 32, width: LABEL_WIDTH, height: 30 };
}

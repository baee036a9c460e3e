// A screen is a path, and what it shows is in the query. Ids are any text, and some, such as "..",
// can't stand in a path.
import { useMemo } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

export { Link } from "wouter";
export { navigate, usePathname } from "wouter/use-browser-location";

type Parameters = Record<string, string | undefined>;

/** Empty parameters are left out. */
export function address(path: string, parameters: Parameters = {}): string {
  const given = Object.entries(parameters).filter((pair): pair is [string, string] => !!pair[1]);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** The present address, with some parameters changed. */
export function here(changes: Parameters): string {
  const present = Object.fromEntries(new URLSearchParams(location.search));
  return address(location.pathname, { ...present, ...changes });
}

/** For a filter, or to close a form. Unlike `navigate(here(...))`, it adds no step for Back. */
export function setParameters(changes: Parameters): void {
  navigate(here(changes), { replace: true });
}

/** Closes the drawer of what was deleted, if it is still open. Back doesn't return to it. */
export function leave(id: string): void {
  if (new URLSearchParams(location.search).get("id") === id) setParameters({ id: undefined });
}

export function useParameters(): Parameters {
  const search = useSearch();
  return useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
}

/** The addresses by which one screen leads to another. */
export const to = {
  chat: (room: string, thread = "") => address("/chat", { room, thread }),
  turn: (room: string, thread: string, turn: string) => address("/chat", { room, thread, turn }),
  board: (room: string) => address("/board", { room }),
  sprint: (room: string, sprint: string) => address("/board", { room, sprint }),
  task: (room: string, task: string) => address("/board", { room, task }),
  editSprint: (room: string, sprint: string) => address("/board", { room, sprint, edit: "sprint" }),
  editTask: (room: string, task: string) => address("/board", { room, task, edit: "task" }),
  schedules: (room: string) => address("/board/schedules", { room }),
  memory: (id: string) => address("/memory", { id }),
  memorySearch: (q: string) => address("/memory", { q }),
  tool: (tool: string) => address("/tools", { tool }),
  grants: (role: string, q: string) => address("/tools/grants", { role, q }),
  execution: (id: string) => address("/tools/audit", { id }),
  agent: (id: string) => address("/agents", { id }),
  proposal: (id: string) => address("/growth", { id }),
};

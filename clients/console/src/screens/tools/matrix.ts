// Reads tools a page at a time, each with what the service says of it for every role.
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import type { Grant_Approval, Tool } from "hivecorp-client/tools";
import { call, rpc } from "@/api/calls";
import { type Pages, polling } from "@/api/queries";

const PAGE_SIZE = 50;

/** Each role takes a call for every page. */
export const MOST_ROLES = 24;

export interface MatrixRow {
  tool: Tool;
  /** By role. A role that lacks the tool is not in it. */
  approvals: Map<string, Grant_Approval | undefined>;
}

export interface ToolFilter {
  sourceId: string;
  query: string;
  /** Only this role's tools. */
  role: string;
}

/** How far one role's list has been read. */
interface RoleCursor {
  role: string;
  /** Undefined at the list's end. */
  pageToken: string | undefined;
  /** What was read of tools that have no row yet. */
  ahead: [name: string, approval: Grant_Approval][];
}

interface Cursor {
  pageToken: string;
  roles: RoleCursor[];
}

/** A role's list is the rows' list with gaps, so as many of its tools cover that many rows. */
async function readAhead(filter: ToolFilter, from: RoleCursor, count: number): Promise<RoleCursor> {
  let { role, pageToken, ahead } = from;
  while (pageToken !== undefined && ahead.length < count) {
    const page = await call(rpc.listTools, { ...filter, role, pageSize: PAGE_SIZE, pageToken });
    ahead = ahead.concat(page.tools.map((tool) => [tool.name, tool.approval]));
    pageToken = page.nextPageToken || undefined;
  }
  return { role, pageToken, ahead };
}

async function readPage(filter: ToolFilter, { pageToken, roles }: Cursor) {
  const page = await call(rpc.listTools, { ...filter, pageSize: PAGE_SIZE, pageToken });
  const read = await Promise.all(roles.map((each) => readAhead(filter, each, page.tools.length)));
  const rows = page.tools.map((tool): MatrixRow => {
    const of = (cursor: RoleCursor) => cursor.ahead.find(([name]) => name === tool.name)?.[1];
    return { tool, approvals: new Map(read.map((cursor) => [cursor.role, of(cursor)])) };
  });
  const shown = new Set(page.tools.map((tool) => tool.name));
  const next: Cursor = {
    pageToken: page.nextPageToken,
    roles: read.map((each) => ({
      ...each,
      ahead: each.ahead.filter(([name]) => !shown.has(name)),
    })),
  };
  return { rows, next };
}

/** It waits while `roles` is undefined. Until a new filter's rows arrive, the last ones stay. */
export function useMatrix(filter: ToolFilter, roles: string[] | undefined): Pages<MatrixRow> {
  const first: Cursor = {
    pageToken: "",
    roles: (roles ?? []).map((role) => ({ role, pageToken: "", ahead: [] })),
  };
  const query = useInfiniteQuery({
    queryKey: [rpc.listTools.name, "matrix", filter, roles],
    enabled: roles !== undefined,
    queryFn: ({ pageParam }) => readPage(filter, pageParam),
    initialPageParam: first,
    getNextPageParam: ({ next }) => (next.pageToken ? next : undefined),
    placeholderData: keepPreviousData,
    refetchInterval: polling(),
  });
  const rows = query.data?.pages.flatMap((page) => page.rows);
  // Rows that were read for other roles would show these as not granted.
  const fits = rows?.every((row) => roles?.every((role) => row.approvals.has(role)));
  return {
    data: fits ? rows : undefined,
    error: query.error,
    isFetching: query.isFetching,
    refetch: query.refetch,
    hasMore: query.hasNextPage,
    loadMore: () => void query.fetchNextPage(),
  };
}

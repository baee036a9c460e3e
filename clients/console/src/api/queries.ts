import type {
  DescMessage,
  DescMethod,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import {
  keepPreviousData,
  notifyManager,
  QueryClient,
  type UseMutationResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { HiveError, type Status } from "hivecorp-client/browser";
import { useMemo, useSyncExternalStore } from "react";
import { call, callAll, describe, isTransient, type Page } from "./calls";

const PAGE_SIZE = 50;
const RETRY_MS = 3_000;
const FAULTS: Status[] = ["INTERNAL", "UNKNOWN", "CANCELLED"];

// A laptop with no network still reaches its own Hive, so the browser's "offline" is ignored.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 1 && isTransient(error),
      staleTime: 1_000,
    },
    mutations: { networkMode: "always" },
  },
});

/** What was read, or why it wasn't. After a failed refresh there are both. */
export interface Read<Data> {
  data: Data | undefined;
  error: Error | null;
  isFetching: boolean;
  refetch(): unknown;
}

export interface Pages<Item> extends Read<Item[]> {
  hasMore: boolean;
  loadMore(): void;
}

export interface ReadOptions {
  /** False: don't read yet. */
  enabled?: boolean;
  /** Read again this often, while the tab is in view. */
  everyMs?: number;
  /** And while it is not. */
  inBackground?: boolean;
  /** Show the last request's result until the new one's arrives, as a search box should. */
  keepPrevious?: boolean;
  /** What is wanted of it never changes, so no refresh reads it again. */
  once?: boolean;
  /** It is slow to read, so coming back to it within this time doesn't read it again. */
  freshMs?: number;
}

/** For a query's `refetchInterval`. Only a refusal ends the polling, as it would come again. */
export function polling(everyMs: number | false = false) {
  return ({ state: { error } }: { state: { error: Error | null } }) => {
    if (isTransient(error)) return everyMs ? Math.min(everyMs, RETRY_MS) : RETRY_MS;
    return error instanceof HiveError && !FAULTS.includes(error.code) ? false : everyMs;
  };
}

function settings<Input extends DescMessage>(
  method: DescMethodUnary<Input>,
  input: MessageInitShape<Input>,
  shape: "one" | "pages" | "all",
  options: ReadOptions,
) {
  return {
    queryKey: [method.name, shape, describe(method.input, input)],
    enabled: options.enabled ?? true,
    placeholderData: options.keepPrevious ? keepPreviousData : undefined,
    refetchIntervalInBackground: options.inBackground,
    refetchInterval: polling(options.everyMs),
    ...(options.freshMs && { staleTime: options.freshMs }),
    ...(options.once && { staleTime: "static" as const }),
  };
}

/** The response of one call. */
export function useRpc<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  options: ReadOptions = {},
): Read<MessageShape<Output>> {
  return useQuery({
    ...settings(method, input, "one", options),
    queryFn: () => call(method, input),
  }) as Read<MessageShape<Output>>;
}

/** A list that may be long, a page at a time. `<More>` asks for the next. */
export function usePages<Input extends DescMessage, Output extends DescMessage, Item>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  items: (page: MessageShape<Output>) => Item[],
  options: ReadOptions = {},
): Pages<Item> {
  const query = useInfiniteQuery({
    ...settings(method, input, "pages", options),
    queryFn: async ({ pageParam }) => {
      const request = { pageSize: PAGE_SIZE, ...input, pageToken: pageParam };
      return (await call(method, request)) as Page<Output>;
    },
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: `items` only names a field
  const data = useMemo(() => query.data?.pages.flatMap(items), [query.data]);
  return {
    data,
    error: query.error,
    isFetching: query.isFetching,
    refetch: query.refetch,
    hasMore: query.hasNextPage,
    loadMore: () => void query.fetchNextPage(),
  };
}

/** The whole of a list that is short by nature, such as the agents. */
export function useAll<Input extends DescMessage, Output extends DescMessage, Item>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  items: (page: MessageShape<Output>) => Item[],
  options: ReadOptions = {},
): Read<Item[]> {
  return useQuery({
    ...settings(method, input, "all", options),
    queryFn: () => callAll(method, input, items),
  }) as Read<Item[]>;
}

const cache = queryClient.getQueryCache();
const followCache = (listener: () => void) => cache.subscribe(notifyManager.batchCalls(listener));

/** Whether a service fails to answer for something on screen, which may be outdated. */
export function useOutage(): boolean {
  return useSyncExternalStore(followCache, () =>
    cache
      .getAll()
      .some((query) => query.state.data && isTransient(query.state.error) && query.isActive()),
  );
}

/** Reads again what is on screen: the results of these RPCs or, given none, everything. */
export function refresh(...methods: DescMethod[]): Promise<void> {
  const names: unknown[] = methods.map((method) => method.name);
  return queryClient.invalidateQueries({
    predicate: (query) => !names.length || names.includes(query.queryKey[0]),
  });
}

export type Action<Argument = void> = UseMutationResult<unknown, Error, Argument>;

/** A write. However it ends, the screen is read again, so a stale edit sees what changed. */
export function useAction<Argument = void>(
  write: (argument: Argument) => Promise<unknown>,
): Action<Argument> {
  return useMutation({ mutationFn: write, onSettled: () => void refresh() });
}

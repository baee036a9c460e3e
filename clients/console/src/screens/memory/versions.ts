// The chain of memories that replaced one another.
import { useQuery } from "@tanstack/react-query";
import type { Memory } from "hivecorp-client/memory";
import { call, hasReason, rpc } from "@/api/calls";
import type { Read } from "@/api/queries";
import { t } from "@/lib/language";

/** Each step is a call, and a page that is imported daily has hundreds of versions. */
const MOST_STEPS = 25;

export interface Chain {
  /** The newest first. */
  versions: Memory[];
  hasNewer: boolean;
  /** What lies before the oldest of them. */
  before: "nothing" | "more" | "gone";
}

/** The request that lists what replaced a memory. */
export function replacing(id: string) {
  return { supersedes: id, showArchived: true, pageSize: MOST_STEPS };
}

export function useChain(memory: Memory): Read<Chain> {
  return useQuery({
    queryKey: ["chain", memory.id, memory.etag],
    queryFn: async (): Promise<Chain> => {
      const [newer, older] = await Promise.all([walkForward(memory), walkBack(memory)]);
      // An import can bring a chain that runs in a circle.
      const all = new Map([...newer.found, memory, ...older.found].map((each) => [each.id, each]));
      return { versions: [...all.values()], hasNewer: newer.hasMore, before: older.before };
    },
  });
}

/** Several memories may have replaced the same one. */
async function walkForward(memory: Memory): Promise<{ found: Memory[]; hasMore: boolean }> {
  const found: Memory[] = [];
  const waiting = [memory];
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const { memories } = await call(rpc.listMemories, replacing(next.id));
    if (memories.length && found.length >= MOST_STEPS) return { found, hasMore: true };
    found.unshift(...memories.toReversed());
    waiting.push(...memories);
  }
  return { found, hasMore: false };
}

async function walkBack(memory: Memory): Promise<{ found: Memory[]; before: Chain["before"] }> {
  const found: Memory[] = [];
  for (let id = memory.supersedes; id; id = found.at(-1)?.supersedes ?? "") {
    if (found.length === MOST_STEPS) return { found, before: "more" };
    try {
      found.push(await call(rpc.getMemory, { id }));
    } catch (error) {
      if (hasReason(error, "MEMORY_NOT_FOUND")) return { found, before: "gone" };
      throw error;
    }
  }
  return { found, before: "nothing" };
}

export function archivedNote({ archivedBy }: Memory): string {
  if (archivedBy === "(upkeep)") {
    return t("Archived when it faded from disuse", "오래 쓰이지 않아 보관됨");
  }
  if (!archivedBy) return t("Archived", "보관됨");
  return t(`Archived by ${archivedBy}`, `${archivedBy} 님이 보관함`);
}

// The roles and sources that this screen's filters and forms offer.
import type { Grant } from "hivecorp-client/tools";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { type Read, useAll, useRpc } from "@/api/queries";
import { setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { useAgents } from "@/parts/choices";
import { Filter, type Option } from "@/ui/fields";
import { BUILTIN } from "./labels";

export function useGrants(): Read<Grant[]> {
  return useAll(rpc.listGrants, {}, (page) => page.grants);
}

/**
 * The roles of the agents, the grants and the token, as far as the token may act as them.
 * Undefined until they are read.
 */
export function useToolRoles(): string[] | undefined {
  const rights = useRights();
  const reads = [useAgents(), useGrants()];
  if (reads.some((read) => !(read.data || read.error))) return undefined;
  const named = reads.flatMap((read) => read.data?.map((each) => each.role) ?? []);
  const roles = [...named, ...rights.caller.roles].filter(
    (role) => role && role !== "*" && rights.mayActAs(role),
  );
  // Reversed, so that the first spelling of each is kept.
  const once = new Map(roles.reverse().map((role) => [role.toLowerCase(), role]));
  return [...once.values()].sort((one, other) => one.localeCompare(other));
}

export function RoleFilter({ none = t("All roles", "모든 역할") }: { none?: string }) {
  const { role = "" } = useParameters();
  const roles = useToolRoles() ?? [];
  return (
    <Filter
      label={t("Role", "역할")}
      value={role}
      onChange={(role) => setParameters({ role })}
      options={[["", none], ...roles.map((each): Option => [each, each])]}
    />
  );
}

/** The number of tools in each source but `builtin`, as far as the token sees them. */
export function useToolCounts(): Map<string, number> {
  const { admin } = useRights();
  const listed = useAll(rpc.listSources, {}, (page) => page.sources, { enabled: admin }).data;
  // A member can't list sources, but retrieval describes theirs. It needs a task or a tool's name.
  const request = { toolNames: ["knowledge_search"], describeSources: true, topK: 1 };
  const described = useRpc(rpc.retrieveForTask, request, { enabled: !admin }).data?.sources;
  const sources = (listed ?? described ?? []).filter((source) => source.id !== BUILTIN);
  return new Map(sources.map((source) => [source.id, source.toolCount]));
}

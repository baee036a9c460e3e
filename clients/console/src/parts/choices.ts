// What the screens offer in their forms and filters, as far as the token may see.

import type { Agent } from "hivecorp-client/agent";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { type Read, useAll, useRpc } from "@/api/queries";
import { t } from "@/lib/language";
import type { Option } from "@/ui/fields";

export function useAgents(): Read<Agent[]> {
  return useAll(rpc.listAgents, {}, (page) => page.agents);
}

export function useAgentOptions(): Option[] {
  return useAgents().data?.map(({ id }): Option => [id, id]) ?? [];
}

/** The roles of the agents, each once. */
export function useRoles(): string[] {
  const roles = useAgents().data?.map((agent) => [agent.role.toLowerCase(), agent.role] as const);
  return [...new Map(roles).values()];
}

/** The first thousand rooms, and those that the token names and that have no message yet. */
export function useRoomIds(): string[] {
  const named = useRights().caller.rooms.filter((pattern) => !pattern.includes("*"));
  const rooms = useRpc(rpc.listRooms, { pageSize: 1000 }).data?.rooms ?? [];
  return [...new Set([...rooms.map((room) => room.id), ...named])];
}

/** For a filter. */
export function useRoomOptions(): Option[] {
  const rooms = useRoomIds().map((id): Option => [id, `#${id}`]);
  return [["", t("All rooms", "모든 대화방")], ...rooms];
}

/** Only an admin can list them, so a form should also take an id that is typed. */
export function useRepositoryIds(): string[] {
  const enabled = useRights().admin;
  const repositories = useAll(rpc.listRepositories, {}, (page) => page.repositories, { enabled });
  return repositories.data?.map((repository) => repository.id) ?? [];
}

// The fields that the forms of tasks, sprints and schedules share.

import { useRights } from "@/api/caller";
import { useParameters } from "@/lib/address";
import type { Form, FormValues } from "@/lib/form";
import { t } from "@/lib/language";
import { useSettled } from "@/lib/timing";
import { useRepositoryIds, useRoomIds } from "@/parts/choices";
import { TextField, VERBATIM } from "@/ui/fields";

/** The room on screen, or the only one. Among several, none is guessed. */
export function useDefaultRoom(): string {
  const [first = "", second] = useRoomIds();
  return useParameters().room ?? (second ? "" : first);
}

/** The typed room once it is one whose board may be read, and until then empty. */
export function useTypedRoom(typed: string): string {
  const room = useSettled(typed.trim());
  return useRights().mayEnter(room) ? room : "";
}

interface RoomFieldProps<Values extends FormValues> {
  form: Form<Values>;
  /** What holds only in one room, and is emptied with another. */
  clears?: Partial<Values>;
  disabled?: boolean;
}

export function RoomField<Values extends FormValues & { roomId: string }>(
  props: RoomFieldProps<Values>,
) {
  const { form, clears, disabled } = props;
  return (
    <TextField
      form={form}
      name="roomId"
      label={t("Room", "대화방")}
      suggestions={useRoomIds()}
      {...VERBATIM}
      required
      disabled={disabled}
      onChange={(event) => form.set({ ...clears, roomId: event.target.value } as Partial<Values>)}
    />
  );
}

export function RepositoryField<Values extends FormValues & { repositoryId: string }>(props: {
  form: Form<Values>;
}) {
  return (
    <TextField
      form={props.form}
      name="repositoryId"
      label={t("Repository", "저장소")}
      placeholder={t("None, so unchecked", "없음 (검사하지 않음)")}
      suggestions={useRepositoryIds()}
      {...VERBATIM}
    />
  );
}

/** Who reviews an agent's work, unless a person chooses. */
export function usualReviewer(agentId: string): string {
  return agentId === "cto" ? "developer" : "cto";
}

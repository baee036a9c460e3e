import { type Memory, Memory_Type } from "hivecorp-client/memory";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { setParameters } from "@/lib/address";
import { type Form, updateMask, useForm } from "@/lib/form";
import { splitList } from "@/lib/format";
import { t } from "@/lib/language";
import { useRoles, useRoomIds } from "@/parts/choices";
import { FormDialog } from "@/ui/FormDialog";
import { SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { isStanding, refusal, typeName, typeNamed, typeOptions } from "./access";
import { isImportMark, tagsOf } from "./summary";

export type Placing = { type: string; roomId: string; roles: string };
type Values = Placing & { title: string; content: string; tags: string; source: string };

function close(): void {
  setParameters({ edit: undefined });
}

function valuesOf(memory: Memory): Values {
  const { title, content, source, roomId } = memory;
  const [tags, roles] = [tagsOf(memory).join(", "), memory.roles.join(", ")];
  return { title, content, source, roomId, tags, roles, type: typeName(memory.type) };
}

export function readPlacing(values: Placing): Pick<Memory, "type" | "roomId" | "roles"> {
  const type = typeNamed(values.type) ?? Memory_Type.KNOWLEDGE;
  return { type, roomId: values.roomId.trim(), roles: splitList(values.roles) };
}

/** Returns the function that gives a form's memory, or throws why it can't be stored. */
function useFields(form: Form<Values>) {
  const rights = useRights();
  return () => {
    const { title, content, tags, source } = form.values;
    const placing = readPlacing(form.values);
    const fault = content.trim()
      ? refusal(rights, placing)
      : t("Write the memory's content.", "기억의 내용을 입력해 주세요.");
    if (fault) throw new Error(fault);
    const labels = [...new Set(splitList(tags))];
    return { ...placing, title: title.trim(), content, tags: labels, source: source.trim() };
  };
}

export function NewMemory({ roomId }: { roomId: string }) {
  const blank = { title: "", content: "", tags: "", source: "", roles: "" };
  const form = useForm<Values>(["memory"], { ...blank, type: "knowledge", roomId });
  const fields = useFields(form);
  const save = async () => {
    const stored = await call(rpc.createMemory, { memory: fields(), reportOlder: true });
    const older = stored.mayReplace.map((each) => encodeURIComponent(each.id)).join(" ");
    if (older) setParameters({ added: stored.id, older });
  };
  return (
    <FormDialog
      title={t("New memory", "새 기억")}
      verb={t("Add", "추가")}
      done={t("Added", "추가했습니다")}
      form={form}
      save={save}
      onClose={close}
    >
      <Fields form={form} />
    </FormDialog>
  );
}

export function EditMemory({ memory }: { memory: Memory }) {
  const form = useForm(["memory", "edit", memory.id], valuesOf(memory), memory.etag);
  const fields = useFields(form);
  const save = () => {
    const edited = fields();
    const tags = [...edited.tags, ...memory.tags.filter(isImportMark)];
    return call(rpc.updateMemory, {
      memory: { ...edited, tags, id: memory.id, etag: form.etag },
      updateMask: updateMask(form.changed),
    });
  };
  return (
    <FormDialog
      title={t("Edit the memory", "기억 수정")}
      verb={t("Save", "저장")}
      done={t("Saved", "저장했습니다")}
      form={form}
      save={save}
      onClose={close}
    >
      <p className="muted">
        {t(
          "An edit keeps no old version. If the facts changed, supersede the memory.",
          "수정하면 이전 내용이 남지 않습니다. 사실이 바뀌었다면 기억을 대체해 주세요.",
        )}
      </p>
      <Fields form={form} />
    </FormDialog>
  );
}

export function SupersedeMemory({ memory }: { memory: Memory }) {
  const form = useForm(["memory", "supersede", memory.id], valuesOf(memory));
  const fields = useFields(form);
  const save = async () => {
    if (!form.changed.length) {
      throw new Error(t("Write what has changed first.", "바뀐 내용을 먼저 입력해 주세요."));
    }
    const same = { roomId: memory.roomId, roles: memory.roles, supersedes: memory.id };
    const stored = await call(rpc.createMemory, { memory: { ...fields(), ...same } });
    setParameters({ id: stored.id, view: "history", edit: undefined });
  };
  return (
    <FormDialog
      title={t("Supersede the memory", "기억 대체")}
      verb={t("Supersede", "대체")}
      done={t("Superseded", "대체했습니다")}
      form={form}
      save={save}
      onClose={close}
    >
      <p className="muted">
        {t(
          "This becomes a new memory for the same room and roles. The old one is archived, and stays in the history.",
          "같은 대화방과 역할에 새 기억을 만듭니다. 이전 기억은 보관되고 이력에 남습니다.",
        )}
      </p>
      <Fields form={form} keepsReaders />
    </FormDialog>
  );
}

function Fields({ form, keepsReaders }: { form: Form<Values>; keepsReaders?: boolean }) {
  const optional = t("Optional", "선택 사항");
  return (
    <>
      <TextField form={form} name="title" label={t("Title", "제목")} placeholder={optional} />
      <TextArea
        form={form}
        name="content"
        label={t("Content", "내용")}
        className="memory-content-field"
        required
      />
      <PlacingFields form={form} keepsReaders={keepsReaders} />
      <div className="columns">
        <TextField
          form={form}
          name="tags"
          label={t("Tags", "태그")}
          placeholder={t("With commas between", "쉼표로 구분")}
        />
        <TextField
          form={form}
          name="source"
          label={t("Source", "출처")}
          placeholder={t("For answers to cite", "답변에 인용할 출처")}
        />
      </div>
    </>
  );
}

/** A memory's type, and who reads it. */
export function PlacingFields<Own extends Placing>(props: {
  form: Form<Own>;
  keepsReaders?: boolean;
}) {
  const { form, keepsReaders } = props;
  const rights = useRights();
  const rooms = useRoomIds();
  const roles = useRoles().filter((role) => rights.mayActAs(role));
  const reach = isStanding(readPlacing(form.values).type)
    ? t("Agents always get it.", "에이전트에 항상 전달됩니다.")
    : t("Recalled when relevant.", "관련이 있을 때 떠올립니다.");
  return (
    <div className="memory-placing">
      <SelectField
        form={form}
        name="type"
        label={t("Type", "유형")}
        hint={reach}
        options={typeOptions(rights)}
      />
      <TextField
        form={form}
        name="roomId"
        {...VERBATIM}
        label={t("Room", "대화방")}
        placeholder={t("The whole company", "회사 전체")}
        suggestions={rooms}
        disabled={keepsReaders}
      />
      <TextField
        form={form}
        name="roles"
        {...VERBATIM}
        label={t("Roles", "역할")}
        placeholder={t("Every role", "모든 역할")}
        suggestions={roles}
        disabled={keepsReaders}
      />
    </div>
  );
}

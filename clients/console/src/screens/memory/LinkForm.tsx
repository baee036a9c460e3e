import { Link_Kind, type Memory } from "hivecorp-client/memory";
import { useId, useState } from "react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { setParameters } from "@/lib/address";
import { useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { MemoryTypeBadge } from "@/parts/labels";
import { FormDialog } from "@/ui/FormDialog";
import { SearchBox, SelectField } from "@/ui/fields";
import { Loaded } from "@/ui/states";
import { mayChange } from "./access";
import { type RelationChoice, relationChoices } from "./relations";
import { nameOf, oneLine, ScopeBadges } from "./summary";

const CANDIDATES = 8;

function keyOf({ kind, isOut }: Omit<RelationChoice, "label">): string {
  return `${kind}-${isOut ? "out" : "in"}`;
}

export function LinkForm({ memory }: { memory: Memory }) {
  const rights = useRights();
  const related = { kind: Link_Kind.RELATED, isOut: true };
  const form = useForm(["memory", "link", memory.id], { relation: keyOf(related), otherId: "" });
  const [typed, setTyped] = useState("");
  const query = typed.trim();
  // Until the person types, those that are most like this one are offered.
  const like = `${memory.title} ${oneLine(memory.content)}`.trim() || memory.content;
  const request = { query: query || like, roomId: memory.roomId, limit: CANDIDATES };
  const found = useRpc(rpc.searchMemories, request, { keepPrevious: true });
  const candidates = (found.data?.results ?? []).flatMap((result) =>
    result.memory && result.memory.id !== memory.id ? [result.memory] : [],
  );
  const choices = relationChoices().filter(
    ({ kind, isOut }) => kind !== Link_Kind.SUPERSEDES || isOut || mayChange(rights, memory),
  );
  const group = useId();

  const save = async () => {
    const other = candidates.find((each) => each.id === form.values.otherId);
    if (!other) throw new Error(t("Choose the memory to link.", "연결할 기억을 선택해 주세요."));
    const { kind, isOut } = choices.find((each) => keyOf(each) === form.values.relation) ?? related;
    const [source, target] = isOut ? [memory, other] : [other, memory];
    await call(rpc.linkMemories, { link: { sourceId: source.id, targetId: target.id, kind } });
  };

  return (
    <FormDialog
      title={t("Link a memory", "기억 연결")}
      verb={t("Link", "연결")}
      done={t("Linked", "연결했습니다")}
      form={form}
      save={save}
      onClose={() => setParameters({ edit: undefined })}
    >
      <SelectField
        form={form}
        name="relation"
        label={t("Relation", "관계")}
        hint={t(
          "From this memory to the one that you choose below.",
          "아래에서 고른 기억이 이 기억에게 무엇인지 선택해 주세요.",
        )}
        options={choices.map((each) => [keyOf(each), each.label])}
      />
      <div className="cluster">
        <SearchBox label={t("Find a memory", "기억 찾기")} value={typed} onChange={setTyped} />
      </div>
      <Loaded from={found}>
        {() => (
          <fieldset className="memory-choices" aria-label={t("Memory to link", "연결할 기억")}>
            {candidates.map((each) => (
              <label key={each.id} className="check">
                <input
                  type="radio"
                  name={group}
                  checked={form.values.otherId === each.id}
                  onChange={() => form.set({ otherId: each.id })}
                />
                <span className="grow">
                  <span className="strong truncate">{nameOf(each)}</span>
                  {each.title && <span className="hint truncate">{oneLine(each.content)}</span>}
                </span>
                <ScopeBadges scope={each} />
                <MemoryTypeBadge type={each.type} />
              </label>
            ))}
            {!candidates.length && (
              <p className="muted">
                {t(
                  "Search by the other memory's words. To link one that a room keeps, start from that one.",
                  "연결할 기억의 단어로 검색해 주세요. 대화방 전용 기억은 그 기억을 열어서 연결할 수 있습니다.",
                )}
              </p>
            )}
          </fieldset>
        )}
      </Loaded>
    </FormDialog>
  );
}

import { LimitsSchema } from "hivecorp-client/agent";
import { useRef } from "react";
import { call } from "@/api/calls";
import { growth } from "@/api/growth";
import { setParameters, useParameters } from "@/lib/address";
import { type Form, useForm } from "@/lib/form";
import { formatNumber, parseCount } from "@/lib/format";
import { t } from "@/lib/language";
import { useAgentOptions, useAgents, useRoomIds } from "@/parts/choices";
import { LIMITS, type Limit, limitLabel } from "@/parts/limits";
import { FormDialog } from "@/ui/FormDialog";
import { type Option, SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";

type Values = {
  kind: string;
  text: string;
  title: string;
  roomId: string;
  agentId: string;
  limit: Limit;
  value: string;
  reason: string;
};

function kindOf({ kind, text, title, roomId, agentId, limit, value }: Values) {
  if (kind === "instruction") return { case: kind, value: { agentId, text } } as const;
  if (kind === "limit") {
    const name = LimitsSchema.field[limit].name;
    return {
      case: kind,
      value: { agentId, name, value: parseCount(value, t("The new value", "새 값")) },
    } as const;
  }
  return { case: "lesson", value: { title, content: text, roomId: roomId.trim() } } as const;
}

export function ProposalForm() {
  const agents = useAgentOptions();
  const form = useForm<Values>(["proposal"], {
    kind: "lesson",
    text: "",
    title: "",
    roomId: useParameters().room ?? "",
    agentId: agents[0]?.[0] ?? "",
    limit: "maxSteps",
    value: "",
    reason: "",
  });
  const { kind, reason } = form.values;
  const created = useRef<string>(undefined);
  const save = async () => {
    const proposal = { change: { kind: kindOf(form.values) }, reason };
    created.current = (await call(growth.createProposal, { proposal })).id;
  };
  const forAgents: Option[] = [
    ["instruction", t("A line of an agent's instructions", "에이전트 지침 한 줄")],
    ["limit", t("An agent's limit", "에이전트 한도")],
  ];
  return (
    <FormDialog
      title={t("New proposal", "새 제안")}
      verb={t("Propose", "제안하기")}
      done={t("Proposed", "제안했습니다")}
      form={form}
      save={save}
      onClose={() => setParameters({ add: undefined, id: created.current })}
    >
      <div className="columns">
        <SelectField
          form={form}
          name="kind"
          label={t("Change", "변경 종류")}
          options={[["lesson", t("A lesson", "교훈")], ...(agents.length ? forAgents : [])]}
        />
        {kind === "lesson" ? (
          <RoomField form={form} />
        ) : (
          <SelectField
            form={form}
            name="agentId"
            label={t("Agent", "에이전트")}
            options={agents}
            required
          />
        )}
      </div>
      {kind === "lesson" && (
        <>
          <TextArea form={form} name="text" label={t("Lesson", "교훈")} required />
          <TextField
            form={form}
            name="title"
            label={t("Title (optional)", "제목 (선택)")}
            hint={t(
              "Name when it applies, which helps agents to recall it.",
              "어떤 상황에 필요한지 적으면 에이전트가 더 잘 떠올립니다.",
            )}
          />
        </>
      )}
      {kind === "instruction" && (
        <TextArea
          form={form}
          name="text"
          className="short"
          label={t("Instruction", "지침")}
          required
          hint={t("One line, of at most 500 characters.", "500자 이내의 한 줄입니다.")}
        />
      )}
      {kind === "limit" && <LimitFields form={form} />}
      <TextArea
        form={form}
        name="reason"
        className="short"
        label={t("Why (optional)", "이유 (선택)")}
        hint={t(
          "Nothing changes until someone applies it. It can be tried on finished tasks first.",
          "누군가 적용하기 전에는 아무것도 바뀌지 않습니다. 끝난 작업으로 먼저 시험해 볼 수 있습니다.",
        )}
      />
    </FormDialog>
  );
}

function RoomField({ form }: { form: Form<Values> }) {
  return (
    <TextField
      form={form}
      name="roomId"
      label={t("Room", "대화방")}
      placeholder={t("The whole company", "회사 전체")}
      suggestions={useRoomIds()}
      {...VERBATIM}
    />
  );
}

function LimitFields({ form }: { form: Form<Values> }) {
  const { agentId, limit } = form.values;
  const own = useAgents().data?.find((agent) => agent.id === agentId)?.limits?.[limit];
  const now = own ? formatNumber(own) : t("the default", "기본값");
  return (
    <div className="columns">
      <SelectField
        form={form}
        name="limit"
        label={t("Limit", "한도")}
        options={LIMITS.map((each): Option => [each, limitLabel(each)])}
      />
      <TextField
        form={form}
        name="value"
        label={t("New value", "새 값")}
        inputMode="numeric"
        required
        hint={t(`Now: ${now}`, `현재: ${now}`)}
      />
    </div>
  );
}

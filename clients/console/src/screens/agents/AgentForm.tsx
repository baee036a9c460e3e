import type { Agent } from "hivecorp-client/agent";
import { call, rpc } from "@/api/calls";
import { updateMask, useForm } from "@/lib/form";
import { parseCount } from "@/lib/format";
import { t } from "@/lib/language";
import { useRoles } from "@/parts/choices";
import { LIMITS, type Limit, limitLabel } from "@/parts/limits";
import { FormDialog } from "@/ui/FormDialog";
import { type Option, SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { Section } from "@/ui/Page";

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];

function eachLimit<Value>(value: (limit: Limit) => Value): Record<Limit, Value> {
  return Object.fromEntries(LIMITS.map((limit) => [limit, value(limit)])) as Record<Limit, Value>;
}

interface AgentFormProps {
  /** Without one, the form adds an agent. */
  agent?: Agent;
  defaultModel?: string;
  onClose(): void;
}

export function AgentForm({ agent, defaultModel, onClose }: AgentFormProps) {
  const roles = useRoles();
  const saved = {
    id: agent?.id ?? "",
    role: agent?.role ?? "",
    description: agent?.description ?? "",
    instructions: agent?.instructions ?? "",
    model: agent?.model ?? "",
    effort: agent?.effort ?? "",
    cacheTtl: agent?.cacheTtl ?? "",
    ...eachLimit((limit) => String(agent?.limits?.[limit] || "")),
  };
  const form = useForm(["agent", saved.id], saved, agent?.etag);

  const save = () => {
    const { id, role, model, description, instructions, effort, cacheTtl } = form.values;
    const fields = {
      ...{ id: id.trim(), role: role.trim(), model: model.trim() },
      ...{ description, instructions, effort, cacheTtl },
      limits: eachLimit((limit) => parseCount(form.values[limit], limitLabel(limit))),
    };
    if (!agent) return call(rpc.createAgent, { agent: fields });
    const changed = new Set(form.changed.map((name) => (name in fields ? name : "limits")));
    return call(rpc.updateAgent, {
      agent: { ...fields, etag: form.etag },
      updateMask: updateMask([...changed]),
    });
  };

  const byDefault = t("Default", "기본값");
  return (
    <FormDialog
      form={form}
      shape="wide"
      title={agent ? t(`Edit ${agent.id}`, `${agent.id} 수정`) : t("New agent", "새 에이전트")}
      verb={agent ? t("Save", "저장") : t("Add agent", "에이전트 추가")}
      done={t("Saved. It holds from the next turn.", "저장했습니다. 다음 턴부터 적용됩니다.")}
      save={save}
      onClose={onClose}
    >
      <div className="columns">
        {!agent && (
          <TextField
            form={form}
            name="id"
            required
            {...VERBATIM}
            label={t("Id", "ID")}
            hint={t("Lower-case letters, digits, - and _", "영문 소문자, 숫자, -, _")}
          />
        )}
        <TextField
          form={form}
          name="role"
          required
          suggestions={roles}
          label={t("Role", "역할")}
          hint={t(
            "Decides what it recalls and may run",
            "볼 수 있는 기억과 쓸 수 있는 도구를 정합니다",
          )}
        />
      </div>
      <TextField
        form={form}
        name="description"
        label={t("Description", "설명")}
        hint={t(
          "Other agents read it when they delegate",
          "다른 에이전트가 일을 위임할 때 읽습니다",
        )}
      />
      <TextArea form={form} name="instructions" label={t("Instructions", "지침")} />
      <div className="columns">
        <TextField
          form={form}
          name="model"
          label={t("Model", "모델")}
          placeholder={defaultModel}
          {...VERBATIM}
        />
        <SelectField
          form={form}
          name="effort"
          label={t("Effort", "추론 강도")}
          options={[["", byDefault], ...EFFORTS.map((effort): Option => [effort, effort])]}
        />
        <SelectField
          form={form}
          name="cacheTtl"
          label={t("Prompt cache", "프롬프트 캐시")}
          options={[
            ["", byDefault],
            ["5m", t("5 minutes", "5분")],
            ["1h", t("1 hour", "1시간")],
          ]}
        />
      </div>
      <Section level={3} title={t("Limits", "한도")}>
        <div className="agents-limits">
          {LIMITS.map((limit) => (
            <TextField
              key={limit}
              form={form}
              name={limit}
              label={limitLabel(limit)}
              inputMode="numeric"
              placeholder={byDefault}
            />
          ))}
        </div>
      </Section>
    </FormDialog>
  );
}

import { type Tool, Tool_Risk } from "hivecorp-client/tools";
import { call, rpc } from "@/api/calls";
import { setParameters } from "@/lib/address";
import { updateMask, useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, type Option, SelectField, TextArea } from "@/ui/fields";
import { Notice } from "@/ui/states";
import { RISKS, riskLabel } from "./labels";

/** An admin's overrides of what a source says about a tool. */
export function OverrideDialog({ tool }: { tool: Tool }) {
  const saved = { description: tool.description, risk: String(tool.risk), disabled: tool.disabled };
  const form = useForm(["tool", tool.name], saved, tool.etag);
  const risk: Tool_Risk = Number(form.values.risk);
  const save = () =>
    call(rpc.updateTool, {
      tool: {
        name: tool.name,
        description: form.values.description.trim(),
        risk,
        disabled: form.values.disabled,
        etag: form.etag,
      },
      updateMask: updateMask(form.changed),
    });
  return (
    <FormDialog
      title={t(`Edit ${tool.name}`, `${tool.name} 수정`)}
      form={form}
      verb={t("Save", "저장")}
      save={save}
      done={t("Saved", "저장했습니다")}
      onClose={() => setParameters({ edit: undefined })}
    >
      <TextArea
        form={form}
        name="description"
        label={t("Description", "설명")}
        hint={t(
          "Agents find and choose the tool by it. Empty it to go back to the source's own.",
          "에이전트는 이 설명을 보고 도구를 찾고 고릅니다. 비우면 소스의 원래 설명으로 돌아갑니다.",
        )}
      />
      <SelectField
        form={form}
        name="risk"
        label={t("Risk", "위험도")}
        options={[
          ...RISKS.map((each): Option => [String(each), riskLabel(each)[0]]),
          [String(Tool_Risk.RISK_UNSPECIFIED), t("As its source says", "소스의 원래 값")],
        ]}
        hint={t(
          "It decides which grants cover the tool, and whether its calls ask.",
          "어떤 권한에 포함되는지, 호출에 승인이 필요한지가 위험도로 정해집니다.",
        )}
      />
      {risk !== Tool_Risk.RISK_UNSPECIFIED && risk < tool.risk && (
        <Notice tone="waiting">
          {t(
            "With a lower risk, more roles may get this tool, and its calls may run unasked.",
            "위험도를 낮추면 더 많은 역할이 이 도구를 쓰거나 승인 없이 실행할 수 있습니다.",
          )}
        </Notice>
      )}
      <CheckField
        form={form}
        name="disabled"
        label={t("Turn it off", "도구 끄기")}
        hint={t(
          "No role can find or run it. Like the edits above, this outlasts a sync.",
          "어떤 역할도 찾거나 실행할 수 없습니다. 위의 수정 내용처럼 동기화한 뒤에도 유지됩니다.",
        )}
      />
    </FormDialog>
  );
}

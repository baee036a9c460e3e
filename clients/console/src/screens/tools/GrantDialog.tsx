import { type Grant, Grant_Approval, Tool_Risk } from "hivecorp-client/tools";
import { useState } from "react";
import { setParameters, useParameters } from "@/lib/address";
import { useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { Dialog, DialogBody } from "@/ui/Dialog";
import { FormDialog } from "@/ui/FormDialog";
import { type Option, SelectField, TextField, VERBATIM } from "@/ui/fields";
import { Notice } from "@/ui/states";
import { Coverage } from "./Coverage";
import { useToolCounts, useToolRoles } from "./choices";
import { afterSaving, createGrant, grantIsGone, replaceGrant, type Terms } from "./grantRules";
import { approvalLabel, maxRiskLabel } from "./labels";

const MAX_RISKS = [Tool_Risk.READ, Tool_Risk.WRITE, Tool_Risk.RISK_UNSPECIFIED];
const APPROVALS = [
  Grant_Approval.APPROVAL_UNSPECIFIED,
  Grant_Approval.ASK,
  Grant_Approval.ALLOW,
  Grant_Approval.WAIVE,
];

const close = () => setParameters({ edit: undefined, pattern: undefined });

/** Changes the grant with this id or, for the id "new", adds one. */
export function GrantDialog({ id, grants }: { id: string; grants: Grant[] }) {
  // Kept, as the list loses it while it is being replaced.
  const [old] = useState(grants.find((grant) => grant.id === id));
  if (old || id === "new") {
    return <GrantForm old={old} grants={grants} />;
  }
  return (
    <Dialog title={t("Change grant", "권한 변경")} shape="narrow" onClose={close}>
      <DialogBody>
        <Notice>{grantIsGone()}</Notice>
      </DialogBody>
    </Dialog>
  );
}

function GrantForm({ old, grants }: { old: Grant | undefined; grants: Grant[] }) {
  const { role = "", pattern = "" } = useParameters();
  const roles = useToolRoles() ?? [];
  const sources = [...useToolCounts().keys()];
  const saved = {
    role: old?.role ?? role,
    toolPattern: old?.toolPattern ?? pattern,
    // The two mean the same.
    maxRisk: String(old && old.maxRisk !== Tool_Risk.DANGEROUS ? old.maxRisk : 0),
    approval: String(old?.approval ?? 0),
  };
  const form = useForm(["grant", old?.id ?? "new", pattern], saved, old?.id);
  const terms: Terms = {
    role: form.values.role.trim(),
    toolPattern: form.values.toolPattern.trim(),
    maxRisk: Number(form.values.maxRisk),
    approval: Number(form.values.approval),
  };
  const isKnown = ["", "*", ...roles].some(
    (each) => each.toLowerCase() === terms.role.toLowerCase(),
  );
  return (
    <FormDialog
      title={old ? t("Change grant", "권한 변경") : t("Add grant", "권한 추가")}
      form={form}
      verb={old ? t("Save", "저장") : t("Add", "추가")}
      save={() => (old ? replaceGrant(old, terms) : createGrant(terms))}
      done={old ? t("Saved", "저장했습니다") : t("Granted", "권한을 추가했습니다")}
      onClose={close}
    >
      <div className="columns">
        <TextField
          form={form}
          name="role"
          label={t("Role", "역할")}
          required
          disabled={!!old}
          suggestions={[...roles, "*"]}
          hint={
            isKnown
              ? t("* is every role.", "*는 모든 역할입니다.")
              : t("No agent has this role yet.", "아직 이 역할의 에이전트가 없습니다.")
          }
        />
        <TextField
          form={form}
          name="toolPattern"
          label={t("Tools", "도구")}
          required
          className="mono"
          {...VERBATIM}
          suggestions={sources.map((source) => `${source}__*`)}
          hint={t("A name, or a pattern such as shop__*", "이름 또는 shop__* 같은 패턴")}
        />
      </div>
      <div className="columns">
        <SelectField
          form={form}
          name="maxRisk"
          label={t("Highest risk", "최대 위험도")}
          options={MAX_RISKS.map((each): Option => [String(each), maxRiskLabel(each)])}
        />
        <SelectField
          form={form}
          name="approval"
          label={t("Approval", "승인")}
          options={APPROVALS.map((each): Option => [String(each), approvalLabel(each)[0]])}
        />
      </div>
      <Coverage terms={terms} grants={afterSaving(grants, terms, old)} />
    </FormDialog>
  );
}

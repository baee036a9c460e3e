// Applying, rejecting and undoing a proposal, from the inbox or from its drawer.
import { HiveError } from "hivecorp-client/browser";
import {
  Proposal_Origin as Origin,
  type Proposal,
  Proposal_State as State,
} from "hivecorp-client/growth";
import { Check, PenLine, Undo2, X } from "lucide-react";
import type { ReactNode } from "react";
import { call, hasReason } from "@/api/calls";
import { growth } from "@/api/growth";
import { here, navigate, setParameters, to, useParameters } from "@/lib/address";
import { type Form, useForm } from "@/lib/form";
import { sentence } from "@/lib/format";
import { t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { Button, LinkButton } from "@/ui/Button";
import { FormDialog } from "@/ui/FormDialog";
import { TextArea } from "@/ui/fields";
import { describeError, Notice } from "@/ui/states";
import { ChangeInFull, effectsOf, ModelNotice } from "./Change";
import { gistOf, headingOf, stateLabel, TrialBadge, wordingOf } from "./labels";

/** Each opens its form, which `DecisionForm` draws. */
export function DecisionButtons({ proposal }: { proposal: Proposal }) {
  const open = (edit: string) => () => navigate(here({ id: proposal.id, edit }));
  const kind = proposal.change?.kind.case;
  if (!proposal.mayDecide) return null;
  if (proposal.state === State.APPLIED) {
    return (
      <Button icon={Undo2} onClick={open("undo")}>
        {t("Undo", "되돌리기")}
      </Button>
    );
  }
  if (proposal.state !== State.OPEN) return null;
  return (
    <>
      <Button icon={X} onClick={open("reject")}>
        {t("Reject", "거절")}
      </Button>
      {kind && (
        <Button
          variant="primary"
          icon={kind === "answer" ? PenLine : Check}
          onClick={open("apply")}
        >
          {kind === "answer" ? t("Write the answer", "답변 작성") : t("Apply", "적용")}
        </Button>
      )}
    </>
  );
}

interface FormProps {
  proposal: Proposal;
  onClose(): void;
}

/** The form that the address names. It stays through whatever happens to its proposal meanwhile. */
export function DecisionForm({
  proposal,
  onClose = closeForm,
}: {
  proposal: Proposal;
  onClose?(): void;
}) {
  const { edit } = useParameters();
  if (!proposal.mayDecide) return null;
  if (edit === "apply" && proposal.change?.kind.case)
    return <ApplyForm {...{ proposal, onClose }} />;
  if (edit === "reject") return <RejectForm {...{ proposal, onClose }} />;
  return edit === "undo" ? <UndoForm {...{ proposal, onClose }} /> : null;
}

export function closeForm(): void {
  setParameters({ edit: undefined });
}

function ApplyForm({ proposal, onClose }: FormProps) {
  const kind = proposal.change?.kind;
  const proposed = wordingOf(proposal);
  const form = useForm(["apply proposal", proposal.id], { text: proposed ?? "" });
  const { text } = form.values;
  const isAnswer = kind?.case === "answer";
  const save = async () => {
    // The service would take blank wording to mean the proposed one.
    if (proposed !== undefined && !text.trim())
      throw new Error(t("Write the text first.", "내용을 입력해 주세요."));
    const applied = await call(growth.applyProposal, { id: proposal.id, text });
    // One that was applied already comes back as it is.
    if (squeezed(wordingOf(applied) ?? "") !== squeezed(text))
      throw new Error(appliedByAnother(applied));
  };
  const heading = kind?.case === "lesson" || isAnswer ? kind.value.title : "";
  const hasHidden = visible(text) !== text;
  return (
    <FormDialog
      title={
        isAnswer
          ? t("Write the answer", "답변 작성")
          : t("Apply this proposal?", "이 제안을 적용할까요?")
      }
      verb={isAnswer ? t("Store the answer", "답변 저장") : t("Apply", "적용")}
      done={t("Applied", "적용했습니다")}
      explain={(error) => explainRefusal(error, proposal)}
      {...{ form, save, onClose }}
    >
      <Subject proposal={proposal} />
      <ModelNotice proposal={proposal} />
      {heading && <p className="arguments text strong">{visible(heading)}</p>}
      {proposed === undefined ? (
        <ChangeInFull proposal={proposal} />
      ) : (
        <TextArea
          form={form}
          name="text"
          required
          label={isAnswer ? t("Your answer", "답변") : t("Wording", "문구")}
          hint={wordingHint(proposal, form.changed.length > 0)}
        />
      )}
      {hasHidden && (
        <Notice
          tone="waiting"
          title={t("It has characters that don't show", "보이지 않는 문자가 있습니다")}
        >
          <p className="text">{visible(text)}</p>
        </Notice>
      )}
      <p className="text">{effectsOf(proposal).apply}</p>
    </FormDialog>
  );
}

function wordingHint({ change, trial }: Proposal, isReworded: boolean): string {
  if (change?.kind.case === "answer") return "";
  return trial && isReworded
    ? t(
        "The trial tried the proposed wording, not this one.",
        "시험한 것은 이 문구가 아니라 제안된 문구입니다.",
      )
    : t("You can put it in your own words.", "원하는 표현으로 고쳐 쓸 수 있습니다.");
}

function squeezed(text: string): string {
  return text.replace(/[\s\p{Cc}]/gu, "");
}

function appliedByAnother({ decisions }: Proposal): string {
  const who = decisions.at(-1)?.principal;
  return t(
    `${who} applied it meanwhile, in other words, so yours were not stored. Copy them, and edit what was stored.`,
    `그사이 ${who} 님이 다른 문구로 적용해, 입력한 내용은 저장되지 않았습니다. 복사해 두었다가 저장된 내용을 수정해 주세요.`,
  );
}

function RejectForm({ proposal, onClose }: FormProps) {
  const form = useForm(["reject proposal", proposal.id], { comment: "" });
  const isFound = proposal.origin !== Origin.PERSON && proposal.origin !== Origin.RETROSPECTIVE;
  return (
    <FormDialog
      title={t("Reject this proposal?", "이 제안을 거절할까요?")}
      verb={t("Reject", "거절")}
      done={t("Rejected", "거절했습니다")}
      save={() => call(growth.rejectProposal, { id: proposal.id, ...form.values })}
      explain={(error) => explainRefusal(error, proposal)}
      {...{ form, onClose }}
    >
      <Subject proposal={proposal} withGist />
      <p>
        {t(
          "It is closed for good, and nothing changes.",
          "제안이 닫히고 아무것도 바뀌지 않습니다. 다시 열 수는 없습니다.",
        )}
        {isFound &&
          t(
            " Hive proposes it again only on new evidence.",
            " 새 근거가 쌓여야만 다시 제안됩니다.",
          )}
      </p>
      <Comment form={form} />
    </FormDialog>
  );
}

function UndoForm({ proposal, onClose }: FormProps) {
  const form = useForm(["undo proposal", proposal.id], { comment: "" });
  return (
    <FormDialog
      title={t("Undo this change?", "이 변경을 되돌릴까요?")}
      verb={t("Undo", "되돌리기")}
      done={t("Undone", "되돌렸습니다")}
      save={() => call(growth.revertProposal, { id: proposal.id, ...form.values })}
      explain={(error) => explainRefusal(error, proposal)}
      {...{ form, onClose }}
    >
      <Subject proposal={proposal} withGist />
      <p>
        {effectsOf(proposal).undo}{" "}
        {t("The proposal can't be applied again.", "되돌린 제안은 다시 적용할 수 없습니다.")}
      </p>
      <Comment form={form} />
    </FormDialog>
  );
}

function Comment({ form }: { form: Form<{ comment: string }> }) {
  const label = t("Why (optional)", "사유 (선택)");
  return <TextArea form={form} name="comment" className="short" label={label} />;
}

function Subject({ proposal, withGist }: { proposal: Proposal; withGist?: boolean }) {
  // In a form with no field it takes the focus, so that Ctrl-Enter reaches the form.
  const hasField = withGist || wordingOf(proposal) !== undefined;
  return (
    <div className="proposal-subject" tabIndex={-1} data-autofocus={hasField ? undefined : true}>
      <p className="cluster">
        <span className="strong text">{headingOf(proposal)}</span>
        <TrialBadge trial={proposal.trial} />
      </p>
      {withGist && <p className="clamp muted">{visible(gistOf(proposal))}</p>}
    </div>
  );
}

/** The screen of what it changes, once that exists. */
export function targetOf({ change }: Proposal): [href: string, label: string] | undefined {
  const kind = change?.kind;
  switch (kind?.case) {
    case "lesson":
    case "answer":
    case "retire":
      return kind.value.memoryId
        ? [to.memory(kind.value.memoryId), t("Open the memory", "기억 열기")]
        : undefined;
    case "instruction":
    case "limit":
      return [to.agent(kind.value.agentId), t("Open the agent", "에이전트 열기")];
    case "addGrant":
    case "removeGrant":
      return [
        to.grants(kind.value.role, kind.value.toolPattern),
        t("Open the grants", "권한 열기"),
      ];
  }
}

/** Whether GetProposal's error means that it is gone. */
export function isWithdrawn(error: Error | null): boolean {
  return (
    error instanceof HiveError && error.code === "NOT_FOUND" && /\bproposal\b/.test(error.message)
  );
}

export function whyWithdrawn(): string {
  return t(
    "Hive withdraws a proposal whose finding no longer holds, or whose room was purged. If you still want the change, propose it or make it yourself.",
    "근거가 더는 맞지 않거나 대화방이 삭제되면 제안이 철회됩니다. 그래도 바꾸고 싶다면 직접 제안하거나 변경해 주세요.",
  );
}

/** What to do next, for the refusals that come of a change meanwhile. */
export function explainRefusal(error: Error, proposal: Proposal): ReactNode {
  if (isWithdrawn(error)) {
    return (
      <Notice
        tone="bad"
        title={t("This proposal was withdrawn meanwhile", "그사이 철회된 제안입니다")}
      >
        {whyWithdrawn()}
      </Notice>
    );
  }
  if (hasReason(error, "PROPOSAL_NOT_OPEN") || hasReason(error, "PROPOSAL_NOT_APPLIED")) {
    const [state] = stateLabel(proposal.state);
    return (
      <Notice
        tone="bad"
        title={t("Someone decided on it meanwhile", "그사이 다른 사람이 결정했습니다")}
      >
        {t(
          `It is now ${state.toLowerCase()}. Close this, and see its decisions under Growth.`,
          `지금 상태: ${state}. 창을 닫고 성장 화면에서 결정 기록을 확인해 주세요.`,
        )}
      </Notice>
    );
  }
  const isStale = hasReason(error, "PROPOSAL_STALE");
  if (!(isStale || hasReason(error, "TARGET_CHANGED"))) return undefined;
  const said = describeError(error);
  const [, cause = said] =
    /(?:is stale|was undone): (.*?)(?: since it was made\..*)?$/s.exec(said) ?? [];
  const target = targetOf(proposal);
  const title = isStale
    ? t(
        "This proposal is out of date, so nothing was changed",
        "제안 이후 대상이 바뀌어 진행하지 않았습니다",
      )
    : t(
        "It was changed since, so nothing was undone",
        "적용 이후 대상이 바뀌어 되돌리지 않았습니다",
      );
  return (
    <Notice tone="bad" title={title}>
      <div className="stack tight">
        <p className="text">{sentence(cause)}.</p>
        <p>
          {isStale
            ? afterStale(proposal)
            : t(
                "Look at what is there now, and change it by hand.",
                "지금 내용을 확인하고 직접 수정해 주세요.",
              )}
        </p>
        {target && (
          <p>
            <LinkButton small href={target[0]}>
              {target[1]}
            </LinkButton>
          </p>
        )}
      </div>
    </Notice>
  );
}

function afterStale({ origin }: Proposal): string {
  return origin === Origin.PERSON || origin === Origin.RETROSPECTIVE
    ? t(
        "Reject it, and propose it again or make the change yourself.",
        "거절한 뒤 다시 제안하거나 직접 변경해 주세요.",
      )
    : t(
        "Press “Find now” under Growth, which proposes it afresh if it still holds. Or make the change yourself.",
        "성장 화면에서 “지금 찾기”를 누르면 아직 유효한 경우 새로 제안됩니다. 직접 변경해도 됩니다.",
      );
}

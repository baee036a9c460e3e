import { type Proposal, Proposal_State as State, Trial_State } from "hivecorp-client/growth";
import { FileX } from "lucide-react";
import { useState } from "react";
import { growth } from "@/api/growth";
import { useRpc } from "@/api/queries";
import { address, here, Link, navigate, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { ChangeInFull, effectsOf, ModelNotice, Why } from "@/parts/proposal/Change";
import {
  DecisionButtons,
  DecisionForm,
  isWithdrawn,
  targetOf,
  whyWithdrawn,
} from "@/parts/proposal/Decision";
import { headingOf, StateBadge } from "@/parts/proposal/labels";
import { Button } from "@/ui/Button";
import { Drawer } from "@/ui/Dialog";
import { Facts, Section } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";
import { EvidenceList } from "./Evidence";
import { TrialForm, TrialSection } from "./Trial";

const POLL_MS = 15_000;
const TRIAL_POLL_MS = 1_500;

const close = () => navigate(here({ id: undefined, edit: undefined }));

export function ProposalDrawer({ id }: { id: string }) {
  const { edit } = useParameters();
  const [everyMs, setEveryMs] = useState(POLL_MS);
  const read = useRpc(growth.getProposal, { id }, { everyMs });
  const proposal = read.data;
  const wanted = proposal?.trial?.state === Trial_State.RUNNING ? TRIAL_POLL_MS : POLL_MS;
  if (wanted !== everyMs) setEveryMs(wanted);
  return (
    <Drawer title={proposal ? headingOf(proposal) : t("Proposal", "제안")} onClose={close}>
      {isWithdrawn(read.error) ? (
        <Empty
          icon={FileX}
          title={t(
            "This proposal was withdrawn, or isn't yours to see",
            "철회되었거나 볼 권한이 없는 제안입니다",
          )}
          action={<Button onClick={close}>{t("Go back", "돌아가기")}</Button>}
        >
          {whyWithdrawn()}
        </Empty>
      ) : (
        <Loaded from={read}>{(proposal) => <Details proposal={proposal} />}</Loaded>
      )}
      {proposal && <DecisionForm proposal={proposal} />}
      {proposal && edit === "trial" && <TrialForm proposal={proposal} />}
    </Drawer>
  );
}

function Details({ proposal }: { proposal: Proposal }) {
  const { state, sprintId, evidence, decisions } = proposal;
  const effects = effectsOf(proposal);
  const isPair = proposal.change?.kind.case === "retire";
  const target = !isPair && targetOf(proposal);
  const link = (href: string, label: string) => (
    <Link className="muted small" href={href}>
      {label}
    </Link>
  );
  const room = evidence.find((each) => each.roomId)?.roomId;
  const sprint =
    sprintId &&
    link(address("/board", { room, sprint: sprintId }), t("Open the sprint", "스프린트 열기"));
  return (
    <>
      <div className="cluster">
        <StateBadge state={state} />
        <span className="muted small growth-proposed">
          <Time at={proposal.createTime} />
        </span>
        <div className="cluster">
          <DecisionButtons proposal={proposal} />
        </div>
      </div>
      <ModelNotice proposal={proposal} />
      <Section level={3} title={t("The change", "변경 내용")} actions={target && link(...target)}>
        <ChangeInFull proposal={proposal} />
        <Facts
          facts={[
            [t("Applying", "적용하면"), effects.apply],
            [t("Undoing", "되돌리면"), effects.undo],
          ]}
        />
        {!proposal.mayDecide && (state === State.OPEN || state === State.APPLIED) && (
          <p className="muted small">
            {t(
              "Your token can't make this change, and so can't decide on it. Send this page's address to an admin.",
              "이 토큰으로는 할 수 없는 변경이라 결정할 수도 없습니다. 이 페이지의 주소를 관리자에게 보내 주세요.",
            )}
          </p>
        )}
      </Section>
      <Section level={3} title={t("Why", "이유")} actions={sprint}>
        <Why proposal={proposal} />
      </Section>
      {decisions.length > 0 && <Decisions proposal={proposal} />}
      <TrialSection proposal={proposal} />
      {evidence.length > 0 && !isPair && <EvidenceList evidence={evidence} />}
    </>
  );
}

function Decisions({ proposal }: { proposal: Proposal }) {
  return (
    <Section level={3} title={t("Decisions", "결정 기록")}>
      <ol className="growth-box">
        {proposal.decisions.map(({ state, principal, comment, createTime }) => (
          <li key={state} className="growth-entry">
            <p className="cluster">
              <StateBadge state={state} />
              <span className="grow truncate">{principal}</span>
              <span className="muted small">
                <Time at={createTime} />
              </span>
            </p>
            {comment && <p className="text">{comment}</p>}
          </li>
        ))}
      </ol>
    </Section>
  );
}

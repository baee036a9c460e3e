// Proposals hold up no work, so they come after what does, and aren't in the count.
import { type Proposal, Proposal_Origin, Proposal_State } from "hivecorp-client/growth";
import { useEffect, useEffectEvent, useState } from "react";
import { isPassing } from "@/api/calls";
import { growth } from "@/api/growth";
import { type Pages, usePages, useRpc } from "@/api/queries";
import { Link, setParameters, to, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { ChangeInFull, ModelNotice, Why } from "@/parts/proposal/Change";
import { DecisionButtons, DecisionForm } from "@/parts/proposal/Decision";
import { headingOf, iconOf, TrialBadge } from "@/parts/proposal/labels";
import { LinkButton } from "@/ui/Button";
import { Section } from "@/ui/Page";
import { Failure } from "@/ui/states";
import { Item } from "./items";

const MOST_SHOWN = 5;
// A proposal makes no board event, and is in no hurry.
const POLL_MS = 30_000;

/** These come by the dozen, and would crowd out the rest. */
function isTidying({ origin }: Proposal): boolean {
  return origin === Proposal_Origin.UNUSED_GRANT;
}

/** The newest open proposals that this person may decide on. */
export function useProposalsToDecide(enabled: boolean): Pages<Proposal> {
  const open = usePages(
    growth.listProposals,
    { state: Proposal_State.OPEN, pageSize: 20 },
    (page) => page.proposals.filter((each) => each.mayDecide),
    { enabled, everyMs: POLL_MS },
  );
  const others = open.data?.filter((each) => !isTidying(each)) ?? [];
  const isShort = open.hasMore && !open.isFetching && !open.error && others.length < MOST_SHOWN;
  const loadMore = useEffectEvent(open.loadMore);
  useEffect(() => {
    if (isShort) loadMore();
  }, [isShort]);
  return open;
}

export function Proposals({ from }: { from: Pages<Proposal> }) {
  const { id, edit } = useParameters();
  const proposals =
    from.data?.toSorted((a, b) => Number(isTidying(a)) - Number(isTidying(b))) ?? [];
  // An outage is reported above, by the tasks of the same service.
  const error = isPassing(from.error) ? null : from.error;
  const hasMore = from.hasMore || proposals.length > MOST_SHOWN;
  const all = (
    <Link className="muted small" href="/growth">
      {hasMore
        ? t("More under Growth", "성장 화면에서 더 보기")
        : t("Go to Growth", "성장 화면으로")}
    </Link>
  );
  return (
    <>
      {(proposals.length > 0 || error) && (
        <Section title={t("Proposals", "제안")} actions={all}>
          <Failure error={error} retry={from.refetch} />
          <ul className="stack">
            {proposals.slice(0, MOST_SHOWN).map((each) => (
              <li key={each.id}>
                <ProposalItem proposal={each} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      {id && edit && (
        <Deciding key={id} id={id} listed={proposals.find((each) => each.id === id)} />
      )}
    </>
  );
}

function ProposalItem({ proposal }: { proposal: Proposal }) {
  return (
    <Item
      icon={iconOf(proposal)}
      tone="good"
      title={headingOf(proposal)}
      badge={<TrialBadge trial={proposal.trial} />}
      room=""
      since={proposal.createTime}
    >
      <ModelNotice proposal={proposal} />
      <ChangeInFull proposal={proposal} />
      <Why proposal={proposal} />
      <div className="cluster end">
        <LinkButton variant="ghost" href={to.proposal(proposal.id)}>
          {t("Open", "열기")}
        </LinkButton>
        <DecisionButtons proposal={proposal} />
      </div>
    </Item>
  );
}

/** The form outlives the item, which leaves the list if it is withdrawn or decided elsewhere. */
function Deciding({ id, listed }: { id: string; listed: Proposal | undefined }) {
  const [known, setKnown] = useState(listed);
  if (listed && !known) setKnown(listed);
  const proposal = useRpc(growth.getProposal, { id }).data ?? known;
  const close = () => setParameters({ id: undefined, edit: undefined });
  return proposal && <DecisionForm proposal={proposal} onClose={close} />;
}

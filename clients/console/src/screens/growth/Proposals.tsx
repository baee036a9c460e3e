import { type Proposal, Proposal_State as State } from "hivecorp-client/growth";
import { ListFilter, Sprout } from "lucide-react";
import { growth } from "@/api/growth";
import { usePages } from "@/api/queries";
import { hasBoard } from "@/api/transport";
import { here, Link, navigate, setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { useStore } from "@/lib/store";
import { visible } from "@/parts/Arguments";
import { useRoomOptions } from "@/parts/choices";
import {
  gistOf,
  headingOf,
  iconOf,
  originLabel,
  StateBadge,
  stateLabel,
  TrialBadge,
} from "@/parts/proposal/labels";
import { LinkButton } from "@/ui/Button";
import { Filter } from "@/ui/fields";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { GrowthPage } from "./GrowthPage";
import { ProposalForm } from "./ProposalForm";
import { FindButton, SearchOutcome } from "./search";

const POLL_MS = 15_000;
/** By their names in the address. */
const STATES = new Map([
  ["", State.OPEN],
  ["applied", State.APPLIED],
  ["rejected", State.REJECTED],
  ["undone", State.REVERTED],
  ["all", State.STATE_UNSPECIFIED],
]);

export function Proposals() {
  const { state: name = "", room = "", add } = useParameters();
  const state = STATES.get(name) ?? State.OPEN;
  const proposals = usePages(
    growth.listProposals,
    { state, roomId: room },
    (page) => page.proposals,
    { everyMs: POLL_MS },
  );
  const actions = useStore(hasBoard) && (
    <>
      <FindButton onFind={() => setParameters({ state: undefined, room: undefined })} />
      <NewButton onClick={() => navigate(here({ add: "proposal" }))}>
        {t("Propose", "제안하기")}
      </NewButton>
    </>
  );
  const toolbar = (
    <>
      <fieldset className="tabs growth-states" aria-label={t("State", "상태")}>
        {[...STATES].map(([name, each]) => (
          <button
            key={name}
            type="button"
            aria-pressed={each === state}
            onClick={() => setParameters({ state: name })}
          >
            {each ? stateLabel(each)[0] : t("All", "전체")}
          </button>
        ))}
      </fieldset>
      <Filter
        label={t("Filter by room", "대화방으로 거르기")}
        value={room}
        options={useRoomOptions()}
        onChange={(room) => setParameters({ room })}
      />
    </>
  );
  return (
    <GrowthPage actions={actions} toolbar={toolbar}>
      <SearchOutcome />
      <Loaded from={proposals}>
        {(all) =>
          all.length ? (
            <ul aria-label={t("Proposals", "제안")}>
              {all.map((each) => (
                <Row key={each.id} proposal={each} showsState={!state} />
              ))}
            </ul>
          ) : (
            <None isFiltered={!!room || (!!state && state !== State.OPEN)} />
          )
        }
      </Loaded>
      <More of={proposals} />
      {add && <ProposalForm />}
    </GrowthPage>
  );
}

function Row({ proposal, showsState }: { proposal: Proposal; showsState: boolean }) {
  const Icon = iconOf(proposal);
  const gist = gistOf(proposal);
  return (
    <li>
      <Link className="row growth-row" href={here({ id: proposal.id })} data-item>
        <span className="growth-icon">
          <Icon aria-hidden />
        </span>
        <span className="grow">
          <span className="growth-heading">
            <span className="strong truncate">{headingOf(proposal)}</span>
            {showsState && <StateBadge state={proposal.state} />}
            <TrialBadge trial={proposal.trial} />
          </span>
          {gist && <span className="clamp">{visible(gist)}</span>}
          <span className="truncate muted small">{originLabel(proposal)}</span>
        </span>
        <span className="growth-time muted small">
          <Time at={proposal.createTime} />
        </span>
      </Link>
    </li>
  );
}

function None({ isFiltered }: { isFiltered: boolean }) {
  if (isFiltered) {
    const all = (
      <LinkButton href="/growth?state=all">{t("See all proposals", "모든 제안 보기")}</LinkButton>
    );
    return (
      <Empty
        icon={ListFilter}
        title={t("No proposal fits these filters", "조건에 맞는 제안이 없습니다")}
        action={all}
      />
    );
  }
  return (
    <Empty icon={Sprout} title={t("No proposal waits", "검토할 제안이 없습니다")}>
      {t(
        "Hive proposes small changes from ratings, denials, reviews and limits, and applies none by itself. Press “Find now” to look, or propose one of your own.",
        "Hive는 평가, 거부, 리뷰, 한도 기록에서 작은 변경을 제안하고, 스스로 적용하지는 않습니다. “지금 찾기”를 누르거나 직접 제안해 보세요.",
      )}
    </Empty>
  );
}

import { Task_State as State } from "hivecorp-client/work";
import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { setParameters, useParameters } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { t } from "@/lib/language";
import { Store, useStore } from "@/lib/store";
import { Button } from "@/ui/Button";
import { More } from "@/ui/states";
import type { Lanes } from "./lanes";
import { TaskCard } from "./TaskCard";
import { AT_WORK, StateIcon, stateLabel } from "./taskStates";

const roomForColumns = matchMedia("(width >= 1100px)");
const isWide = new Store(roomForColumns.matches);
roomForColumns.addEventListener("change", () => isWide.set(roomForColumns.matches));

interface ColumnsProps {
  lanes: Lanes;
  showsRoom: boolean;
}

/** Columns where they fit, and otherwise a list for each state, the most pressing first. */
export function Columns({ ofSprint, ...props }: ColumnsProps & { ofSprint: boolean }) {
  const showsCancelled = useParameters().ended === "cancelled";
  if (!useStore(isWide)) {
    const rest = [State.TODO, State.BACKLOG, State.DONE, State.CANCELLED];
    return [State.NEEDS_PERSON, ...AT_WORK, ...rest].map((state) => (
      <Group key={state} {...props} state={state} />
    ));
  }
  const { lanes } = props;
  const [ended, other] = showsCancelled
    ? [State.CANCELLED, State.DONE]
    : [State.DONE, State.CANCELLED];
  const swap = (showsCancelled || lanes.of(other).length > 0) && (
    <Button
      small
      variant="ghost"
      onClick={() => setParameters({ ended: showsCancelled ? "" : "cancelled" })}
    >
      {stateLabel(other)[0]} {count(lanes, [other])}
    </Button>
  );
  return (
    <div className="board-columns">
      {(!ofSprint || lanes.of(State.BACKLOG).length > 0) && (
        <Column {...props} state={State.BACKLOG} />
      )}
      <Column {...props} state={State.TODO} />
      <Column
        {...props}
        state={State.CHECKING}
        states={AT_WORK}
        name={t("In progress", "진행 중")}
      />
      <Column {...props} state={State.NEEDS_PERSON} />
      <Column {...props} state={ended} action={swap} />
    </div>
  );
}

/** Such as "25+", if there are more than are loaded. */
function count(lanes: Lanes, states: State[]): string {
  const loaded = states.flatMap(lanes.of).length;
  return formatNumber(loaded) + (states.some((state) => lanes.pages[state]?.hasMore) ? "+" : "");
}

interface LaneProps extends ColumnsProps {
  state: State;
}

function Column(props: LaneProps & { states?: State[]; name?: string; action?: ReactNode }) {
  const { lanes, state, states = [state], name = stateLabel(state)[0] } = props;
  return (
    <section className="board-column" aria-label={name}>
      <div className="board-column-header">
        <StateIcon state={state} />
        <h2 className="truncate">{name}</h2>
        <span className="number muted grow">{count(lanes, states)}</span>
        {props.action}
      </div>
      <div className="board-column-body">
        {states.map((each) => (
          <Fragment key={each}>
            <Cards {...props} state={each} namesState={states.length > 1} />
            {lanes.pages[each] && <More of={lanes.pages[each]} />}
          </Fragment>
        ))}
      </div>
    </section>
  );
}

/** It loads more only when asked, or the groups below a long one could never be reached. */
function Group(props: LaneProps) {
  const { lanes, state } = props;
  const [name] = stateLabel(state);
  const pages = lanes.pages[state];
  if (!lanes.of(state).length) return null;
  return (
    <details className="board-group" aria-label={name} open={state !== State.CANCELLED}>
      <summary>
        <StateIcon state={state} />
        <span className="strong">{name}</span>
        <span className="number muted grow">{count(lanes, [state])}</span>
        <ChevronRight aria-hidden className="chevron" />
      </summary>
      <Cards {...props} />
      {pages?.hasMore && (
        <div className="more">
          <Button small variant="ghost" onClick={pages.loadMore}>
            {t("Show more", "더 보기")}
          </Button>
        </div>
      )}
    </details>
  );
}

function Cards({ lanes, state, showsRoom, namesState }: LaneProps & { namesState?: boolean }) {
  const tasks = lanes.of(state);
  if (!tasks.length) return null;
  return (
    <ul className="board-cards">
      {tasks.map((task) => (
        <li key={task.id}>
          <TaskCard task={task} known={lanes.tasks} showsRoom={showsRoom} namesState={namesState} />
        </li>
      ))}
    </ul>
  );
}

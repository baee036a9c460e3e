import { type Execution, Execution_State } from "hivecorp-client/tools";
import { ScrollText } from "lucide-react";
import { rpc } from "@/api/calls";
import { usePages, useRpc } from "@/api/queries";
import { here, Link, setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { useRoomOptions } from "@/parts/choices";
import { ExecutionStateBadge, executionStateLabel } from "@/parts/labels";
import { LinkButton } from "@/ui/Button";
import { Filter, type Option, SearchBox } from "@/ui/fields";
import { Empty, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { RoleFilter } from "./choices";
import { ExecutionDrawer } from "./ExecutionDrawer";
import { ToolsPage } from "./ToolsPage";

// A call in a chat makes no board event, so it is found by asking.
const POLLED = { everyMs: 10_000, keepPrevious: true };
const MOST_SUGGESTIONS = 6;

/** By their names in an address. */
const STATES = new Map([
  ["waiting", Execution_State.AWAITING_APPROVAL],
  ["running", Execution_State.RUNNING],
  ["succeeded", Execution_State.SUCCEEDED],
  ["failed", Execution_State.FAILED],
  ["denied", Execution_State.DENIED],
  ["expired", Execution_State.EXPIRED],
  ["cancelled", Execution_State.CANCELLED],
  ["unknown", Execution_State.OUTCOME_UNKNOWN],
]);

export function Audit() {
  const { tool = "", role = "", room = "", state = "", id } = useParameters();
  const request = { toolName: tool.trim(), role, roomId: room, state: STATES.get(state) };
  const pages = usePages(rpc.listExecutions, request, (page) => page.executions, POLLED);
  const rooms = useRoomOptions();
  const states = [...STATES].map(([name, each]): Option => [name, executionStateLabel(each)[0]]);
  const toolbar = (
    <>
      <SearchBox
        label={t("A tool's name", "도구 이름")}
        value={tool}
        onChange={(tool) => setParameters({ tool })}
      />
      <div className="cluster">
        <RoleFilter />
        <Filter
          label={t("Room", "대화방")}
          value={room}
          onChange={(room) => setParameters({ room })}
          options={rooms}
        />
        <Filter
          label={t("State", "상태")}
          value={STATES.has(state) ? state : ""}
          onChange={(state) => setParameters({ state })}
          options={[["", t("All states", "모든 상태")], ...states]}
        />
      </div>
    </>
  );
  return (
    <ToolsPage toolbar={toolbar}>
      <Loaded from={pages}>
        {(executions) => (executions.length ? <Table executions={executions} /> : <NoCalls />)}
      </Loaded>
      <More of={pages} />
      {id && <ExecutionDrawer key={id} id={id} />}
    </ToolsPage>
  );
}

function Table({ executions }: { executions: Execution[] }) {
  return (
    <table className="table tools-table" aria-label={t("Audit log", "감사 로그")}>
      <thead>
        <tr>
          <th scope="col">{t("Call", "호출")}</th>
          <th scope="col">{t("State", "상태")}</th>
          <th scope="col" className="tools-roomy">
            {t("Asked by", "요청자")}
          </th>
          <th scope="col" className="tools-roomy">
            {t("Role", "역할")}
          </th>
          <th scope="col" className="tools-roomy">
            {t("Room", "대화방")}
          </th>
          <th scope="col">{t("When", "시각")}</th>
        </tr>
      </thead>
      <tbody>
        {executions.map((execution) => (
          <Row key={execution.id} execution={execution} />
        ))}
      </tbody>
    </table>
  );
}

/** The start of a call's arguments, as one line. The drawer has them whole. */
function gist({ summary, argumentsJson }: Execution): string {
  const text =
    summary ||
    argumentsJson
      .slice(1, -1)
      .slice(0, 300)
      .replace(/"(\w+)": ?/g, "$1: ");
  return visible(text.slice(0, 300));
}

function Row({ execution }: { execution: Execution }) {
  const { id, toolName, author, principal, role, roomId } = execution;
  return (
    <tr>
      <th scope="row" className="tools-main">
        <Link className="row-link tools-name" href={here({ id })} data-item>
          {toolName}
        </Link>
        <span className="truncate muted small">{gist(execution)}</span>
      </th>
      <td>
        <ExecutionStateBadge state={execution.state} />
      </td>
      <td className="tools-roomy">
        <span className="tools-cell">{author || principal}</span>
      </td>
      <td className="tools-roomy muted">
        <span className="tools-cell">{role}</span>
      </td>
      <td className="tools-roomy muted">
        <span className="tools-cell">{roomId && `#${roomId}`}</span>
      </td>
      <td className="muted small">
        <Time at={execution.createTime} />
      </td>
    </tr>
  );
}

function NoCalls() {
  const { tool = "", role, room, state } = useParameters();
  const query = tool.trim();
  const request = { query, pageSize: MOST_SUGGESTIONS };
  const tools = useRpc(rpc.listTools, request, { enabled: !!query }).data?.tools ?? [];
  const similar = tools.some((each) => each.name === query) ? [] : tools;
  if (!(query || role || room || state)) {
    const chat = <LinkButton href="/chat">{t("Open the chat", "대화 열기")}</LinkButton>;
    return (
      <Empty icon={ScrollText} title={t("No calls yet", "아직 호출이 없습니다")} action={chat}>
        {t(
          "Every call of a tool is kept here, whether it ran, waited or was denied.",
          "실행되었든, 기다리고 있든, 거부되었든 모든 도구 호출이 여기에 남습니다.",
        )}
      </Empty>
    );
  }
  const clear = (
    <LinkButton href="/tools/audit">{t("Clear the filters", "필터 지우기")}</LinkButton>
  );
  return (
    <Empty
      icon={ScrollText}
      title={t("No call fits", "조건에 맞는 호출이 없습니다")}
      action={clear}
    >
      {similar.length
        ? t("This needs a tool's whole name, such as:", "도구의 전체 이름이 필요합니다. 예:")
        : t("Try fewer filters.", "필터를 줄여 보세요.")}
      {similar.map(({ name }) => (
        <Link
          key={name}
          className="tools-name tools-suggestion"
          href={here({ tool: name })}
          data-item
        >
          {name}
        </Link>
      ))}
    </Empty>
  );
}

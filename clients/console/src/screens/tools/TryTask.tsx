import type { RetrievedTool, RetrieveForTaskResponse } from "hivecorp-client/tools";
import { FlaskConical, SearchX } from "lucide-react";
import type { KeyboardEvent } from "react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { address, here, Link, navigate, setParameters, useParameters } from "@/lib/address";
import { useDraft } from "@/lib/draft";
import { formatNumber } from "@/lib/format";
import { isEnter } from "@/lib/keys";
import { plural, t } from "@/lib/language";
import { toolReason } from "@/parts/labels";
import { Meter } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { Filter, type Option } from "@/ui/fields";
import { Empty, Loaded, Notice } from "@/ui/states";
import { RoleFilter } from "./choices";
import { AccessMark, accessTo, RiskBadge } from "./labels";
import { ToolDrawer } from "./ToolDrawer";
import { ToolsPage } from "./ToolsPage";

const COUNTS = ["5", "10", "20", "50"];
// The task is part of the address, which servers limit.
const MOST_CHARACTERS = 800;

export function TryTask() {
  const { admin } = useRights();
  const { task = "", role = "", count = "", tool } = useParameters();
  const [draft, setDraft] = useDraft<string>("try", task);
  const typed = draft ?? task;
  const top = COUNTS.includes(count) ? count : "5";
  const read = useRpc(
    rpc.retrieveForTask,
    { task, role, topK: Number(top) },
    { enabled: !!task.trim() },
  );
  const submit = () => {
    setDraft(undefined);
    if (typed.trim() !== task) navigate(here({ task: typed.trim() }));
    else if (task) read.refetch();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isEnter(event) || event.shiftKey) return;
    event.preventDefault();
    submit();
  };
  return (
    <ToolsPage layout="padded">
      <div className="tools-try stack">
        <div className="stack tight">
          <textarea
            className="short"
            aria-label={t("Task", "할 일")}
            placeholder={t(
              "A task, such as: cancel my last order",
              "할 일을 적어 주세요. 예: 마지막 주문 취소해줘",
            )}
            maxLength={MOST_CHARACTERS}
            value={typed}
            onChange={(event) => setDraft(event.target.value)}
            onKeyDown={onKeyDown}
          />
          <div className="cluster">
            <RoleFilter
              none={admin ? t("All tools", "모든 도구") : t("All my roles", "내 모든 역할")}
            />
            <Filter
              label={t("How many", "개수")}
              value={top}
              onChange={(count) => setParameters({ count })}
              options={COUNTS.map((each): Option => [each, t(`Best ${each}`, `상위 ${each}개`)])}
            />
            <span className="grow" />
            <Button variant="primary" busy={read.isFetching} onClick={submit}>
              {t("Find tools", "도구 찾기")}
            </Button>
          </div>
        </div>
        {task.trim() ? (
          <Loaded from={read}>{(found) => <Results found={found} role={role} />}</Loaded>
        ) : (
          <Empty
            icon={FlaskConical}
            title={t("Which tools would an agent get?", "에이전트는 어떤 도구를 받게 될까요?")}
          >
            {t(
              "Write a task as you would in a chat, and choose a role. Nothing is run, and no model is called.",
              "대화하듯 할 일을 적고 역할을 선택해 주세요. 도구를 실행하거나 모델을 호출하지는 않습니다.",
            )}
          </Empty>
        )}
      </div>
      {tool && <ToolDrawer key={tool} name={tool} />}
    </ToolsPage>
  );
}

function Results({ found, role }: { found: RetrieveForTaskResponse; role: string }) {
  const { results, poorMatch, pendingEmbeddings: pending } = found;
  const best = Math.max(...results.map((result) => result.score));
  const grants = (
    <LinkButton small href={address("/tools/grants", { role })}>
      {t("See the grants", "권한 보기")}
    </LinkButton>
  );
  const advice = t(
    "Use other words, or check that the role was granted a tool for it.",
    "다른 표현으로 적어 보거나, 역할에 필요한 도구의 권한이 있는지 확인해 주세요.",
  );
  if (!results.length) {
    return (
      <Empty icon={SearchX} title={t("No tool was found", "찾은 도구가 없습니다")} action={grants}>
        {advice}
      </Empty>
    );
  }
  return (
    <>
      {poorMatch && (
        <Notice
          tone="waiting"
          title={t("Probably no tool does this", "이 일에 맞는 도구가 없는 것 같습니다")}
          action={grants}
        >
          {advice}
        </Notice>
      )}
      {pending > 0 && (
        <Notice>
          {t(
            `Hive is still indexing ${plural(pending, "item")} by meaning, so this order may improve.`,
            `${formatNumber(pending)}개 항목의 의미 색인을 만드는 중입니다. 끝나면 순서가 더 정확해질 수 있습니다.`,
          )}
        </Notice>
      )}
      <ol className="tools-box" aria-label={t("Tools found", "찾은 도구")}>
        {results.map((result, index) => (
          <Result
            key={result.tool?.name}
            result={result}
            rank={index + 1}
            best={best}
            role={role}
          />
        ))}
      </ol>
    </>
  );
}

function Result(props: { result: RetrievedTool; rank: number; best: number; role: string }) {
  const { tool, score, reason, needs } = props.result;
  if (!tool) return null;
  return (
    <li className="tools-result">
      <span className="muted number" aria-hidden>
        {props.rank}
      </span>
      <div className="stack tight">
        <div>
          <div className="cluster">
            <Link className="tools-name" href={here({ tool: tool.name })} data-item>
              {tool.name}
            </Link>
            <RiskBadge risk={tool.risk} />
            <span className="grow" />
            {/* With no role, the approval is that of all the roles together, which no call has. */}
            {(props.role || !tool.approval) && (
              <AccessMark access={accessTo(tool, tool.approval)} />
            )}
          </div>
          <p className="clamp muted small">{tool.description}</p>
        </div>
        <div className="tools-why small">
          <span title={t("Score, beside the best one's", "최고 점수 대비 점수")}>
            <Meter share={score / props.best} />
          </span>
          <span className="text">{toolReason(reason)}</span>
          {needs.length > 0 && (
            <span className="cluster muted">
              {t("Call first:", "먼저 호출:")}
              {needs.map((name) => (
                <Link key={name} className="mono text" href={here({ tool: name })}>
                  {name}
                </Link>
              ))}
            </span>
          )}
        </div>
      </div>
    </li>
  );
}

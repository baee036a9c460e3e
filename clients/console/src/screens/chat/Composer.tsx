import type { Agent, Turn } from "hivecorp-client/agent";
import { ArrowUp, LoaderCircle, ScanText } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef } from "react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { here, navigate, useParameters } from "@/lib/address";
import { useDraft } from "@/lib/draft";
import { isComposing, isEnter, useShortcut } from "@/lib/keys";
import { t } from "@/lib/language";
import { useAgents, useRepositoryIds } from "@/parts/choices";
import { Button, IconButton } from "@/ui/Button";
import { Filter, type Option, VERBATIM } from "@/ui/fields";
import { Failure, Notice } from "@/ui/states";
import { StopButton } from "./Answer";
import type { Place } from "./history";
import { Preview } from "./Preview";
import type { Outbox } from "./sending";

interface ComposerProps {
  place: Place;
  outbox: Outbox;
  turns: Turn[];
  /** The turn that is at work. */
  active: Turn | undefined;
}

export function Composer({ place, outbox, turns, active }: ComposerProps) {
  const { text, setText, sending } = outbox;
  const { preview } = useParameters();
  const agents = useAgents();
  const [chosenAgent, setAgent] = useDraft<string>("agent", place.roomId, place.threadId);
  const [chosenRepository, setRepository] = useDraft<string>("repo", place.roomId, place.threadId);
  // The talk goes on as it was, which a schedule's turn in between doesn't change.
  const latest = turns.findLast((turn) => !turn.unattended) ?? turns.at(-1);
  const agentId = firstKnown(agents.data, [chosenAgent, latest?.agentId, "cto"]);
  const repositoryId = chosenRepository ?? latest?.repositoryId ?? "";
  const letter = { text: text.trim(), agentId, repositoryId: repositoryId.trim() };
  const steers = active?.agentId === agentId && active.repositoryId === letter.repositoryId;

  const input = useRef<HTMLTextAreaElement>(null);
  useShortcut("/", () => input.current?.focus());
  useEffect(() => {
    // On a phone, the keyboard would cover what there is to read.
    if (matchMedia("(pointer: fine)").matches) input.current?.focus();
    input.current?.setSelectionRange(input.current.value.length, input.current.value.length);
  }, []);

  const submit = () => {
    if (!letter.text || sending) return;
    outbox.send({ ...letter, steers: steers ? active.id : undefined });
    setText("");
    input.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>) => {
    if (event.key === "Escape" && !isComposing(event)) event.currentTarget.blur();
    if (!isEnter(event) || event.shiftKey) return;
    event.preventDefault();
    submit();
  };

  if (agents.data?.length === 0) return <NoAgent />;
  let placeholder = t(`Message ${agentId}`, `${agentId}에게 메시지 보내기`);
  if (steers) {
    placeholder = t(
      `Tell ${agentId} more while it works`,
      `작업 중인 ${agentId}에게 덧붙여 말하기`,
    );
  }
  return (
    <div className="chat-composer">
      <NoModel />
      <Failure error={outbox.error} />
      {sending && (
        <p className="chat-sending muted small" role="status">
          <LoaderCircle aria-hidden className="spin" />
          <span className="truncate">
            {t("Sending: ", "보내는 중: ")}
            {sending.text.slice(0, 200)}
          </span>
        </p>
      )}
      <div className="chat-box">
        <textarea
          ref={input}
          aria-label={t("Message", "메시지")}
          aria-keyshortcuts="/"
          placeholder={placeholder}
          enterKeyHint="send"
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={onKeyDown}
        />
        <div className="chat-controls">
          <Filter
            label={t("Agent", "에이전트")}
            value={agentId}
            onChange={setAgent}
            options={agents.data?.map(({ id }) => [id, id]) ?? []}
          />
          <RepositoryChoice value={repositoryId} onChange={setRepository} />
          <span className="grow" />
          <Button
            small
            variant="ghost"
            icon={ScanText}
            title={t("Preview prompt", "프롬프트 미리 보기")}
            aria-label={t("Preview prompt", "프롬프트 미리 보기")}
            disabled={!letter.text}
            onClick={() => navigate(here({ preview: "prompt" }))}
          >
            <span className="wide-only">{t("Preview prompt", "프롬프트 미리 보기")}</span>
          </Button>
          {active && <StopButton key={active.id} turn={active} />}
          <IconButton
            small
            variant="primary"
            icon={ArrowUp}
            label={t("Send", "보내기")}
            disabled={!letter.text || !!sending}
            onClick={submit}
          />
        </div>
      </div>
      {preview && <Preview request={{ ...place, ...letter }} />}
    </div>
  );
}

function firstKnown(agents: Agent[] | undefined, wanted: (string | undefined)[]): string {
  const known = wanted.find((id) => id && (!agents || agents.some((agent) => agent.id === id)));
  return known ?? agents?.[0]?.id ?? "";
}

/** Only an admin can list the repositories, so anyone else types an id. */
function RepositoryChoice({ value, onChange }: { value: string; onChange(value: string): void }) {
  const { admin } = useRights();
  const ids = useRepositoryIds();
  const label = t("Repository", "저장소");
  if (!admin) {
    return (
      <input
        className="filter"
        aria-label={label}
        placeholder={t("No repository", "저장소 없음")}
        autoComplete="off"
        {...VERBATIM}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    );
  }
  if (!(ids.length || value)) return null;
  const none: Option = ["", t("No repository", "저장소 없음")];
  const options = [none, ...ids.map((each): Option => [each, each])];
  return <Filter label={label} value={value} onChange={onChange} options={options} />;
}

function NoModel() {
  const model = useRpc(rpc.checkModel, {}).data;
  if (!model || model.configured) return null;
  const [key, url] = [
    <code key="key">ANTHROPIC_API_KEY</code>,
    <code key="url">ANTHROPIC_BASE_URL</code>,
  ];
  return (
    <Notice
      tone="info"
      title={t(
        "No model is configured, so no agent answers",
        "모델이 설정되지 않아 에이전트가 답하지 않습니다",
      )}
    >
      <p className="muted">
        {t(
          <>
            Send a message to see what would be recalled for it. To add a model, start Hive with{" "}
            {key}, or with {url} and <code>HIVE_MODEL</code>.
          </>,
          <>
            메시지를 보내면 어떤 기억을 떠올리는지 볼 수 있습니다. 모델을 쓰려면 {key} 또는 {url}과{" "}
            <code>HIVE_MODEL</code>을 설정하고 Hive를 시작해 주세요.
          </>,
        )}
      </p>
    </Notice>
  );
}

function NoAgent() {
  return (
    <div className="chat-composer">
      <Notice
        title={t("There is no agent that you may talk to", "대화할 수 있는 에이전트가 없습니다")}
      >
        <p className="muted">
          {t(
            "Ask an admin to add one, or for a token with an agent's role.",
            "관리자에게 에이전트 추가나, 에이전트의 역할이 포함된 토큰을 요청해 주세요.",
          )}
        </p>
      </Notice>
    </div>
  );
}

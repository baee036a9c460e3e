// The request that the model would get for what is being typed.
import type { PreviewTurnResponse } from "hivecorp-client/agent";
import { ScanText } from "lucide-react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { setParameters, useParameters } from "@/lib/address";
import { formatNumber, sentence } from "@/lib/format";
import { t } from "@/lib/language";
import { Code } from "@/ui/Code";
import { Drawer } from "@/ui/Dialog";
import { Facts, Section } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import type { Place } from "./history";
import { Remark } from "./Parts";
import { Recalled } from "./Recalled";
import type { Letter } from "./sending";
import { Fold } from "./ToolCall";

export function Preview({ request }: { request: Place & Letter }) {
  const preview = useRpc(rpc.previewTurn, request, { enabled: !!request.text });
  return (
    <Drawer
      title={t("Prompt preview", "프롬프트 미리 보기")}
      onClose={() => setParameters({ preview: undefined })}
    >
      {request.text ? (
        <Loaded from={preview}>{(response) => <Views response={response} />}</Loaded>
      ) : (
        <Empty icon={ScanText} title={t("Type a message first", "먼저 메시지를 입력해 주세요")}>
          {t(
            "What is recalled, and which tools are offered, depends on it.",
            "메시지에 따라 떠올리는 기억과 고르는 도구가 달라집니다.",
          )}
        </Empty>
      )}
    </Drawer>
  );
}

function Views({
  response: { requestJson, recalled, notices },
}: {
  response: PreviewTurnResponse;
}) {
  const views = [
    ["prompt", t("Prompt", "프롬프트")],
    ["recall", t("Recalled", "떠올린 내용")],
    ["json", t("Exact JSON", "JSON 원문")],
  ];
  const { preview } = useParameters();
  const view = views.some(([name]) => name === preview) ? preview : "prompt";
  return (
    <>
      <div className="cluster">
        <div className="tabs grow chat-views">
          {views.map(([name, label]) => (
            <button
              key={name}
              type="button"
              aria-pressed={name === view}
              onClick={() => setParameters({ preview: name })}
            >
              {label}
            </button>
          ))}
        </div>
        <span className="muted small">
          {t("Nothing is sent or stored", "보내거나 저장하지 않습니다")}
        </span>
      </div>
      {notices.map((notice) => (
        <Remark key={notice.reason}>{sentence(notice.message)}</Remark>
      ))}
      {view === "prompt" && <Prompt json={requestJson} />}
      {view === "recall" && recalled && <Recalled recall={recalled} />}
      {view === "json" && <Code whole>{requestJson}</Code>}
    </>
  );
}

type Blocks = string | { text?: string }[];

/** The layout of the request is free to change, so nothing in it is taken for granted. */
interface Request {
  model?: string;
  max_tokens?: number;
  system?: Blocks;
  messages?: { role: string; content: Blocks }[];
  tools?: { name: string; description?: string; input_schema?: unknown }[];
}

function textOf(blocks: Blocks = ""): string {
  if (typeof blocks === "string") return blocks;
  return blocks.map((block) => block.text ?? JSON.stringify(block, null, 2)).join("\n\n");
}

function Prompt({ json }: { json: string }) {
  const { model, max_tokens, system, messages = [], tools = [] } = JSON.parse(json) as Request;
  const most = max_tokens && formatNumber(max_tokens);
  return (
    <>
      <Facts
        facts={[
          [t("Model", "모델"), model],
          [t("Longest reply", "최대 답변 길이"), most && t(`${most} tokens`, `${most} 토큰`)],
        ]}
      />
      <Section level={3} title={t("System", "시스템")}>
        <Code>{textOf(system)}</Code>
      </Section>
      <Section level={3} title={t("Messages", "메시지")}>
        {messages.map(({ role, content }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: they have no ids, and no state
          <div key={index} className="chat-recalled">
            <p className="muted small">
              {role === "assistant" ? t("Agent", "에이전트") : t("User", "사용자")}
            </p>
            <Code>{textOf(content)}</Code>
          </div>
        ))}
      </Section>
      {tools.length > 0 && (
        <Section level={3} title={t("Tools", "도구")}>
          <div className="chat-body">
            {tools.map(({ name, description, input_schema }) => (
              <Fold
                key={name}
                className="chat-tool"
                summary={
                  <>
                    <span className="chat-tool-name mono truncate">{name}</span>
                    <span className="grow truncate muted">{description}</span>
                  </>
                }
              >
                <p className="text">{description}</p>
                <Code>{JSON.stringify(input_schema ?? {}, null, 2)}</Code>
              </Fold>
            ))}
          </div>
        </Section>
      )}
    </>
  );
}

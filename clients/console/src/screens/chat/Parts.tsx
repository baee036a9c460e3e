// A turn that this tab watched, in the order in which things happened.

import type { Recall } from "hivecorp-client/agent";
import {
  Brain,
  CornerDownRight,
  EyeOff,
  type LucideIcon,
  MessageSquareReply,
  TriangleAlert,
  Undo2,
} from "lucide-react";
import { memo, type ReactNode } from "react";
import { sentence } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Markdown } from "@/ui/Markdown";
import { ToolCall } from "./ToolCall";
import type { Part, Trace } from "./trace";

export function Parts({ trace: { parts, finished } }: { trace: Trace }) {
  // A step that was dropped as the turn ended would only repeat why it ended.
  const cause = finished?.error?.message;
  const shown = parts.filter((part) => !(cause && part.kind === "step" && part.dropped === cause));
  return shown.map((part) => <PartView key={part.key} part={part} />);
}

const PartView = memo(function PartView({ part }: { part: Part }) {
  const content = contentOf(part);
  if (!content) return null;
  return (
    <div className="chat-part" data-depth={Math.min(part.depth, 2)}>
      {content}
    </div>
  );
});

function contentOf(part: Part): ReactNode {
  switch (part.kind) {
    case "recall": {
      const found = part.depth ? "" : recallSummary(part.recall);
      return found && <Remark icon={Brain}>{found}</Remark>;
    }
    case "step":
      if (part.dropped) {
        const reason = part.dropped;
        const text = t(
          `Its unfinished step was dropped: ${reason}`,
          `끝내지 못한 단계를 버렸습니다: ${reason}`,
        );
        return <Remark icon={Undo2}>{text}</Remark>;
      }
      if (!part.text.trim()) return null;
      return part.end ? <Markdown>{part.text}</Markdown> : <Streaming text={part.text} />;
    case "tool":
      return <ToolCall call={part.call} />;
    case "notice":
      return <Remark>{sentence(part.notice.message)}</Remark>;
    case "steered": {
      const { author, text } = part;
      return (
        <Remark icon={MessageSquareReply}>
          <span className="clamp">
            {t(`Read from ${author}: ${text}`, `${author}의 메시지를 읽었습니다: ${text}`)}
          </span>
        </Remark>
      );
    }
    case "delegated": {
      const text = t(`${part.agentId} takes it on`, `${part.agentId} 에이전트가 맡았습니다`);
      return <Remark icon={CornerDownRight}>{text}</Remark>;
    }
    case "hidden":
      return <Remark icon={EyeOff}>{hiddenWork(part.agentId)}</Remark>;
    case "wait":
      return null;
  }
}

export function hiddenWork(agentId: string): string {
  return t(
    `${agentId} works on it, in a role that your token lacks`,
    `${agentId} 에이전트의 작업입니다. 이 토큰에 없는 역할이라 내용은 볼 수 없습니다`,
  );
}

export function Remark({ icon, children }: { icon?: LucideIcon; children: ReactNode }) {
  const Icon = icon ?? TriangleAlert;
  return (
    <p className={`chat-remark ${icon ? "tone-neutral" : "tone-waiting"}`}>
      <Icon aria-hidden />
      <span className="text">{children}</span>
    </p>
  );
}

function recallSummary({ standing, knowledge, messages }: Recall): string {
  const memories = standing.length + knowledge.length;
  const found = [
    memories && t(plural(memories, "memory", "memories"), `기억 ${memories}개`),
    messages.length &&
      t(plural(messages.length, "older message"), `이전 메시지 ${messages.length}개`),
  ].filter(Boolean);
  return found.length ? t(`Recalled ${found.join(" and ")}`, `${found.join(", ")} 참고`) : "";
}

/** Text that is still growing. Only its last block is parsed again. */
function Streaming({ text }: { text: string }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: blocks are only added at the end
  return blocksOf(text).map((block, index) => <Markdown key={index}>{block}</Markdown>);
}

/** Cuts at each blank line that is outside a code fence and not inside a list's item. */
function blocksOf(text: string): string[] {
  const blocks = [""];
  let fence = "";
  let followsBlank = false;
  for (const line of text.trimStart().split("\n")) {
    if (followsBlank && !fence && /^\S/.test(line)) blocks.push("");
    blocks[blocks.length - 1] += `${line}\n`;
    const mark = /^\s*(`{3,}|~{3,})/.exec(line)?.[1] ?? "";
    if (!fence) fence = mark;
    else if (mark.startsWith(fence) && line.trim() === mark) fence = "";
    followsBlank = !line.trim();
  }
  return blocks;
}

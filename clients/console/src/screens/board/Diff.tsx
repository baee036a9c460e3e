// A diff may have 100,000 lines, or one of two million characters, so it is drawn in portions.
import { ChevronRight, ChevronsDownUp } from "lucide-react";
import { memo, type ReactNode, useMemo, useState } from "react";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { Badge } from "@/ui/Badge";
import { Button, IconButton } from "@/ui/Button";
import { type FileDiff, type Line, parseDiff } from "./parseDiff";

const FILES = 100;
const LINES = 400;
const LINES_OPEN_AT_FIRST = 1_000;
const CHARACTERS = 500;

interface DiffProps {
  diff: string;
  conflicts: string[];
  about: string;
  action: ReactNode;
}

export function Diff({ diff, conflicts, about, action }: DiffProps) {
  const files = useMemo(() => parseDiff(diff), [diff]);
  const [shown, setShown] = useState(FILES);
  const [collapses, setCollapses] = useState(0);
  const total = (side: "added" | "removed") => files.reduce((sum, file) => sum + file[side], 0);
  let drawn = 0;
  return (
    <div className="board-diff stack tight">
      <div className="cluster">
        <span className="strong">
          {t(plural(files.length, "file"), `파일 ${formatNumber(files.length)}개`)}
        </span>
        <Counts added={total("added")} removed={total("removed")} />
        <span className="board-end muted small">{about}</span>
        {action}
        <IconButton
          small
          icon={ChevronsDownUp}
          label={t("Collapse all", "모두 접기")}
          onClick={() => setCollapses(collapses + 1)}
        />
      </div>
      {files.slice(0, shown).map((file) => {
        drawn += Math.min(file.lines.length, LINES);
        return (
          <File
            // A file that became a link is there twice, as deleted and as added.
            key={`${collapses} ${file.change} ${file.path}`}
            file={file}
            conflicts={conflicts.includes(file.path)}
            startsOpen={!collapses && drawn <= LINES_OPEN_AT_FIRST && file.change !== "deleted"}
          />
        );
      })}
      {files.length > shown && (
        <Button onClick={() => setShown(shown + 5 * FILES)}>
          {t("Show more files", "파일 더 보기")} ({formatNumber(files.length - shown)})
        </Button>
      )}
    </div>
  );
}

function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="board-counts number">
      <span className="tone-good">+{formatNumber(added)}</span>{" "}
      <span className="tone-bad">−{formatNumber(removed)}</span>
    </span>
  );
}

const File = memo(function File(props: {
  file: FileDiff;
  conflicts: boolean;
  startsOpen: boolean;
}) {
  const { file, conflicts } = props;
  const [open, setOpen] = useState(props.startsOpen);
  return (
    <details
      className="board-fold"
      aria-label={file.path}
      open={open}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight aria-hidden className="chevron" />
        <span className="mono text">
          {file.renamedFrom && <span className="muted">{visible(file.renamedFrom)} → </span>}
          {visible(file.path)}
        </span>
        {file.change === "added" && <Badge tone="good">{t("New", "추가됨")}</Badge>}
        {file.change === "deleted" && <Badge tone="bad">{t("Deleted", "삭제됨")}</Badge>}
        {file.modeChange && <Badge>{file.modeChange}</Badge>}
        {conflicts && <Badge tone="waiting">{t("Conflict", "충돌")}</Badge>}
        {!file.binary && <Counts added={file.added} removed={file.removed} />}
      </summary>
      {open && <Lines file={file} />}
    </details>
  );
});

function Lines({ file }: { file: FileDiff }) {
  const [shown, setShown] = useState(LINES);
  const left = file.lines.length - shown;
  if (!file.lines.length) {
    return (
      <p className="board-step muted">
        {file.binary
          ? t("A binary file, which isn't shown.", "바이너리 파일은 표시하지 않습니다.")
          : t("No lines changed.", "바뀐 줄이 없습니다.")}
      </p>
    );
  }
  return (
    <>
      <div className="board-lines mono">
        {file.lines.slice(0, shown).map((line, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a line is known only by its place
          <Row key={index} line={line} />
        ))}
      </div>
      {left > 0 && (
        <div className="more">
          <Button small onClick={() => setShown(shown + 5 * LINES)}>
            {t("Show more lines", "줄 더 보기")} ({formatNumber(left)})
          </Button>
        </div>
      )}
    </>
  );
}

const Row = memo(function Row({ line }: { line: Line }) {
  const { kind, text, before, after } = line;
  const [shown, setShown] = useState(CHARACTERS);
  const Text = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
  const left = text.length - shown;
  return (
    <div data-kind={kind}>
      <span>{before}</span>
      <span>{after}</span>
      <span>{{ ins: "+", del: "−", span: "" }[Text]}</span>
      <Text>
        {kind === "note"
          ? t("No newline at the end of the file", "파일 끝에 줄바꿈 없음")
          : visible(text.slice(0, shown))}
        {left > 0 && (
          <Button small onClick={() => setShown(shown + 100 * CHARACTERS)}>
            {t("Show more of this line", "이 줄 더 보기")} ({formatNumber(left)})
          </Button>
        )}
      </Text>
    </div>
  );
});

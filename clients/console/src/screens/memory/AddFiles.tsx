import { useQueries } from "@tanstack/react-query";
import type { Memory } from "hivecorp-client/memory";
import { FileUp } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useRights } from "@/api/caller";
import { newId } from "@/api/calls";
import { useAction } from "@/api/queries";
import { useForm } from "@/lib/form";
import { plural, t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { refusal } from "./access";
import { FileRow, type Outcome } from "./FileRow";
import { PlacingFields, readPlacing } from "./MemoryForm";
import { EXTENSIONS, findEarlier, type PlacedNote, readNote, storeNote } from "./notes";

export interface Chosen {
  key: string;
  file: File;
}

export function choose(file: File): Chosen {
  return { key: newId(), file };
}

/** Takes the files that are dropped anywhere on the page. Returns whether some are above it. */
export function useFileDrop(take: (files: File[]) => void): boolean {
  const [dragging, setDragging] = useState(false);
  const handle = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setDragging(event.type === "dragover" || (event.type === "dragleave" && !!event.relatedTarget));
    if (event.type === "drop") take([...event.dataTransfer.files]);
  });
  useEffect(() => {
    const stop = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      window.addEventListener(type, (event) => handle(event), { signal: stop.signal });
    }
    return () => stop.abort();
  }, []);
  return dragging;
}

interface AddFilesProps {
  files: Chosen[];
  roomId: string;
  onFiles(files: File[]): void;
  onRemove(key: string): void;
  onClose(): void;
}

export function AddFiles({ files, roomId, onFiles, onRemove, onClose }: AddFilesProps) {
  const rights = useRights();
  const form = useForm(["memory", "files"], { type: "knowledge", roomId, roles: "" });
  const [encodings, setEncodings] = useState<Record<string, string>>({});
  const [outcomes, setOutcomes] = useState<Record<string, Outcome>>({});
  const reads = useQueries({
    queries: files.map(({ key, file }) => ({
      queryKey: ["note", key, encodings[key]],
      queryFn: () => readNote(file, encodings[key]),
      staleTime: "static" as const,
      gcTime: 0,
    })),
  });
  const rows = files.map((chosen, place) => {
    const { data, error } = reads[place] ?? {};
    const note = data && { ...readPlacing(form.values), ...data };
    const refused = note && refusal(rights, note);
    return { ...chosen, note, fault: refused ? new Error(refused) : error };
  });
  const ready = rows.flatMap(({ key, note, fault }) => {
    const kind = outcomes[key]?.kind;
    return note && !fault && (!kind || kind === "failed") ? [{ key, note }] : [];
  });

  const settle = async (key: string, attempt: () => Promise<Outcome>) => {
    const show = (outcome: Outcome) => setOutcomes((all) => ({ ...all, [key]: outcome }));
    show({ kind: "adding" });
    show(await attempt().catch((error: Error) => ({ kind: "failed" as const, error })));
  };
  const store = async (note: PlacedNote, replaced?: Memory): Promise<Outcome> => ({
    kind: replaced ? "replaced" : "added",
    memory: await storeNote(note, replaced),
  });
  const isClosed = useRef(false);
  // One after another, so that a file that was chosen twice finds itself.
  const adding = useAction(async () => {
    for (const { key, note } of ready) {
      if (isClosed.current) return;
      await settle(key, async () => (await findEarlier(note)) ?? store(note));
    }
  });
  const deciding = useAction((choice: { key: string; note: PlacedNote; replaced?: Memory }) =>
    settle(choice.key, () => store(choice.note, choice.replaced)),
  );
  const hasBegun = Object.keys(outcomes).length > 0;
  const close = () => {
    isClosed.current = true;
    form.reset();
    onClose();
  };

  return (
    <Dialog title={t("Add files", "파일 추가")} onClose={close}>
      <div className="dialog-body">
        <Picker onFiles={onFiles} isCompact={files.length > 0} />
        <fieldset className="stack tight" disabled={adding.isPending}>
          <p className="muted">
            {t(
              "For files whose front matter doesn't say:",
              "파일의 머리말(front matter)에 적혀 있지 않을 때 적용할 값:",
            )}
          </p>
          <PlacingFields form={form} />
        </fieldset>
        {files.length > 0 && (
          <ul className="memory-files" aria-label={t("Files", "파일")}>
            {rows.map(({ key, file, note, fault }) => (
              <FileRow
                key={key}
                file={file}
                note={note}
                fault={fault}
                outcome={outcomes[key]}
                encoding={encodings[key]}
                onEncoding={(encoding) => setEncodings({ ...encodings, [key]: encoding })}
                onStore={(replaced) => note && deciding.mutate({ key, note, replaced })}
                onRemove={adding.isPending ? undefined : () => onRemove(key)}
              />
            ))}
          </ul>
        )}
      </div>
      <div className="dialog-footer">
        <div className="cluster end">
          <Button onClick={close}>
            {hasBegun && !adding.isPending ? t("Done", "완료") : t("Cancel", "취소")}
          </Button>
          {(ready.length > 0 || adding.isPending) && (
            <Button variant="primary" busy={adding.isPending} onClick={() => adding.mutate()}>
              {adding.isPending
                ? t("Adding", "추가하는 중")
                : t(`Add ${plural(ready.length, "file")}`, `파일 ${ready.length}개 추가`)}
            </Button>
          )}
        </div>
      </div>
    </Dialog>
  );
}

function Picker({ onFiles, isCompact }: { onFiles(files: File[]): void; isCompact: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <div className="memory-picker" data-compact={isCompact}>
      <Button icon={FileUp} data-autofocus onClick={() => input.current?.click()}>
        {t("Choose files", "파일 선택")}
      </Button>
      <p className="muted">
        {t(
          "or drop them here. Each .md or .txt becomes a memory.",
          "또는 여기에 끌어다 놓으세요. .md나 .txt 파일 하나가 기억 하나가 됩니다.",
        )}
      </p>
      <input
        ref={input}
        type="file"
        accept={EXTENSIONS.join(",")}
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = ""; // or choosing the same file again would be no change
        }}
      />
    </div>
  );
}

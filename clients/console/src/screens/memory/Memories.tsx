import { FileUp } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { here, navigate, setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { NewButton, Page } from "@/ui/Page";
import { AddFiles, type Chosen, choose, useFileDrop } from "./AddFiles";
import { Filters, useFilters } from "./Filters";
import { Hits } from "./Hits";
import { Listing } from "./Listing";
import { NewMemory } from "./MemoryForm";
import { ReplaceOffer } from "./ReplaceOffer";
import "./memory.css";

// It brings Markdown with it, which the list does without.
const MemoryDrawer = lazy(async () => ({ default: (await import("./MemoryDrawer")).MemoryDrawer }));

export function Memories() {
  const { id, edit, added, older } = useParameters();
  const filters = useFilters();
  const [files, setFiles] = useState<Chosen[]>([]);
  const open = (dialog?: string) => navigate(here({ edit: dialog, id: undefined }));
  const take = (more: File[]) => {
    setFiles((earlier) => [...earlier, ...more.map(choose)]);
    if (edit !== "files") open("files");
  };
  const closeFiles = () => {
    setFiles([]);
    setParameters({ edit: undefined });
  };
  const dragging = useFileDrop(take);
  const actions = (
    <>
      <Button icon={FileUp} onClick={() => open("files")}>
        {t("Add files", "파일 추가")}
      </Button>
      <NewButton onClick={() => open("new")}>{t("New memory", "새 기억")}</NewButton>
    </>
  );

  return (
    <Page title={t("Memory", "기억")} actions={actions} toolbar={<Filters filters={filters} />}>
      {filters.query ? <Hits filters={filters} /> : <Listing filters={filters} onAdd={open} />}
      <Suspense>{id && <MemoryDrawer id={id} />}</Suspense>
      {edit === "new" && <NewMemory roomId={filters.roomId} />}
      {edit === "files" && (
        <AddFiles
          files={files}
          roomId={filters.roomId}
          onFiles={take}
          onRemove={(key) => setFiles(files.filter((each) => each.key !== key))}
          onClose={closeFiles}
        />
      )}
      {added && !edit && <ReplaceOffer id={added} older={older ?? ""} />}
      {dragging && edit !== "files" && (
        <div className="memory-dropping">
          {t(
            "Drop text and Markdown files to add them",
            "텍스트나 마크다운 파일을 놓으면 추가됩니다",
          )}
        </div>
      )}
    </Page>
  );
}

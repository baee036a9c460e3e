import type { Repository } from "hivecorp-client/tools";
import { FolderGit2, Pencil, Plus, Trash2 } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { usePages, useRpc } from "@/api/queries";
import { here, Link, leave, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Drawer } from "@/ui/Dialog";
import { Facts, NewButton } from "@/ui/Page";
import { Empty, Loaded, More, Notice } from "@/ui/states";
import { Time } from "@/ui/Time";
import { fromCredential, wayLabel } from "./credentials";
import { RepositoryDialog } from "./RepositoryDialog";
import { Jobs } from "./slow";
import { AdminsOnly, go, ToolsPage } from "./ToolsPage";

export function Repositories() {
  const { admin } = useRights();
  const { id, edit } = useParameters();
  const pages = usePages(rpc.listRepositories, {}, (page) => page.repositories, { enabled: admin });
  if (!admin) return <AdminsOnly />;
  const add = (
    <NewButton onClick={go({ edit: "new" })}>{t("Add repository", "저장소 추가")}</NewButton>
  );
  return (
    <ToolsPage actions={add}>
      {!(id || edit) && <Jobs kind="repository" />}
      <Loaded from={pages}>
        {(all) => (all.length ? <Table repositories={all} /> : <NoRepositories />)}
      </Loaded>
      <More of={pages} />
      {id && <RepositoryDrawer key={id} id={id} />}
      {edit === "new" && <RepositoryDialog />}
    </ToolsPage>
  );
}

function roomsOf(repository: Repository): string {
  return repository.rooms.join(", ") || t("Every room", "모든 대화방");
}

function Table({ repositories }: { repositories: Repository[] }) {
  return (
    <table className="table tools-table" aria-label={t("Repositories", "저장소")}>
      <thead>
        <tr>
          <th scope="col">{t("Repository", "저장소")}</th>
          <th scope="col" className="wide-only">
            {t("Merges into", "병합 브랜치")}
          </th>
          <th scope="col">{t("Check", "검사")}</th>
          <th scope="col" className="wide-only">
            {t("Rooms", "대화방")}
          </th>
        </tr>
      </thead>
      <tbody>
        {repositories.map((each) => (
          <tr key={each.id}>
            <th scope="row" className="tools-main">
              <Link className="row-link strong truncate" href={here({ id: each.id })} data-item>
                {each.id}
              </Link>
              <span className="truncate muted small">{each.url}</span>
            </th>
            <td className="wide-only">
              <code className="tools-cell">{each.mergeBranch}</code>
            </td>
            <td>
              {each.checkCommand ? (
                <code className="tools-cell">{each.checkCommand}</code>
              ) : (
                <Badge>{t("No check", "검사 없음")}</Badge>
              )}
            </td>
            <td className="wide-only muted">
              <span className="tools-cell">{roomsOf(each)}</span>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function RepositoryDrawer({ id }: { id: string }) {
  const { edit } = useParameters();
  const read = useRpc(rpc.getRepository, { id });
  const actions = !read.error && read.data && (
    <>
      <Button small icon={Pencil} onClick={go({ edit: "repository" })}>
        {t("Edit", "수정")}
      </Button>
      <ConfirmButton
        small
        icon={Trash2}
        label={t("Delete repository", "저장소 삭제")}
        title={t(`Delete ${id}?`, `${id} 저장소를 삭제할까요?`)}
        verb={t("Delete", "삭제")}
        act={() => call(rpc.deleteRepository, { id }).then(() => leave(id))}
        done={t("Deleted", "삭제했습니다")}
      >
        {t(
          "Every thread's and task's clone is deleted, and all work that was not merged is lost for good. The origin is not touched, so merged work stays.",
          "모든 스레드와 작업의 복제본이 삭제되고, 병합하지 않은 내용은 되살릴 수 없습니다. 원격 저장소는 건드리지 않으므로 이미 병합한 내용은 남습니다.",
        )}
      </ConfirmButton>
    </>
  );
  return (
    <Drawer title={id} onClose={go({ id: undefined, edit: undefined })} actions={actions}>
      {!edit && <Jobs kind="repository" id={id} />}
      <Loaded from={read}>
        {(repository) => (
          <>
            <Details repository={repository} />
            {edit === "repository" && <RepositoryDialog repository={repository} />}
          </>
        )}
      </Loaded>
    </Drawer>
  );
}

function Details({ repository }: { repository: Repository }) {
  const code = (text: string) => (text ? <code className="text">{text}</code> : t("None", "없음"));
  const { secret, way } = fromCredential(repository.credential);
  const shell = repository.askForShell
    ? t("Ask as they do elsewhere", "다른 곳에서처럼 승인 요청")
    : t("Run unasked, if sandboxed", "샌드박스에서는 승인 없이 실행");
  return (
    <>
      <Facts
        facts={[
          ["URL", code(repository.url)],
          [t("Branch", "브랜치"), code(repository.branch)],
          [t("Merge branch", "병합 브랜치"), code(repository.mergeBranch)],
          [t("Setup command", "설치 명령"), code(repository.setupCommand)],
          [t("Check command", "검사 명령"), code(repository.checkCommand)],
          [t("Secret", "시크릿"), secret ? `${secret} · ${wayLabel(way)}` : code("")],
          [t("Rooms", "대화방"), roomsOf(repository)],
          [t("Shell commands", "셸 명령"), shell],
          [t("Added", "추가"), <Time key="time" at={repository.createTime} />],
          [t("Changed", "변경"), <Time key="time" at={repository.updateTime} />],
        ]}
      />
      {!repository.checkCommand && (
        <Notice
          tone="waiting"
          title={t("Nothing is checked before a merge", "병합 전에 검사하지 않습니다")}
        >
          {t(
            "Give it a check command, and only work that passes is pushed.",
            "검사 명령을 설정하면 통과한 내용만 푸시됩니다.",
          )}
        </Notice>
      )}
      <p className="muted">
        {t(
          "To have an agent work here, choose this repository in a chat, a task or a sprint.",
          "에이전트에게 일을 맡기려면 대화, 작업 또는 스프린트에서 이 저장소를 선택해 주세요.",
        )}
      </p>
    </>
  );
}

function NoRepositories() {
  const add = (
    <Button icon={Plus} onClick={go({ edit: "new" })}>
      {t("Add the first repository", "첫 저장소 추가")}
    </Button>
  );
  return (
    <Empty
      icon={FolderGit2}
      title={t("No repositories yet", "아직 저장소가 없습니다")}
      action={add}
    >
      {t(
        "Add a git repository, and agents can work on its code in clones of their own. Their work is pushed once it passes your check.",
        "git 저장소를 추가하면 에이전트가 각자의 복제본에서 코드를 고칩니다. 검사를 통과한 내용만 푸시됩니다.",
      )}
    </Empty>
  );
}

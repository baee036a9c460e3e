import type { Repository } from "hivecorp-client/tools";
import { useRef } from "react";
import { call, rpc } from "@/api/calls";
import { setParameters } from "@/lib/address";
import { type Form, updateMask, useForm } from "@/lib/form";
import { splitList } from "@/lib/format";
import { t } from "@/lib/language";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { CredentialFields } from "./CredentialFields";
import { BLANK, fromCredential, toCredential } from "./credentials";
import { forgetFailures, Progress, slowly } from "./slow";

function repositoryValues(repository: Repository | undefined) {
  return {
    id: repository?.id ?? "",
    url: repository?.url ?? "",
    branch: repository?.branch ?? "",
    mergeBranch: repository?.mergeBranch ?? "",
    setupCommand: repository?.setupCommand ?? "",
    checkCommand: repository?.checkCommand ?? "",
    rooms: repository?.rooms.join(", ") ?? "",
    askForShell: repository?.askForShell ?? false,
    ...fromCredential(repository?.credential),
    /** The service binds a secret to its host, so that it follows no new URL unless it is told to. */
    movesSecret: false,
  };
}

type RepositoryForm = Form<ReturnType<typeof repositoryValues>>;

function isPath(url: string): boolean {
  return /^\s*(\/|file:\/\/)/.test(url);
}

function hostOf(url: string): string | undefined {
  return /^\s*(https?:\/\/[^/]*)/i.exec(url)?.[1]?.toLowerCase();
}

/** The host, if the saved secret would go to another than it was given for. */
function newHost({ values, saved }: RepositoryForm): string | undefined {
  const host = hostOf(values.url);
  const keepsSecret = saved.secret && values.secret.trim() === saved.secret;
  return keepsSecret && host !== hostOf(saved.url) ? host : undefined;
}

function toRepository(form: RepositoryForm) {
  const { values, etag } = form;
  if (newHost(form) && !values.movesSecret) {
    throw new Error(
      t(
        "The URL has another host. Agree to send the secret there, or remove the secret.",
        "URL의 호스트가 바뀌었습니다. 시크릿을 보내는 데 동의하거나 시크릿을 지워 주세요.",
      ),
    );
  }
  const hasSecret = values.secret.trim() && !isPath(values.url);
  return {
    id: values.id.trim(),
    url: values.url.trim(),
    branch: values.branch.trim(),
    mergeBranch: values.mergeBranch.trim(),
    setupCommand: values.setupCommand,
    checkCommand: values.checkCommand,
    rooms: splitList(values.rooms),
    askForShell: values.askForShell,
    credential: hasSecret ? toCredential(values) : undefined,
    etag,
  };
}

function changedFields({ changed, values, saved }: RepositoryForm): string[] {
  const fields = changed.map((field) =>
    field in BLANK || field === "movesSecret" ? "credential" : field,
  );
  if (saved.secret && isPath(values.url)) fields.push("credential");
  return [...new Set(fields)];
}

/** Edits a repository or, given none, adds one. */
export function RepositoryDialog({ repository }: { repository?: Repository }) {
  const saved = repositoryValues(repository);
  const form = useForm(["repository", saved.id], saved, repository?.etag);
  const opened = useRef(repository?.id);
  const id = form.values.id.trim();
  const save = async () => {
    const given = toRepository(form);
    const saving = repository
      ? call(rpc.updateRepository, {
          repository: given,
          updateMask: updateMask(changedFields(form)),
        })
      : call(rpc.createRepository, { repository: given });
    opened.current = (await slowly("repository", id, saving)).id;
  };
  const close = () => {
    forgetFailures();
    setParameters({ edit: undefined, id: opened.current });
  };
  return (
    <FormDialog
      title={repository ? t(`Edit ${id}`, `${id} 수정`) : t("Add repository", "저장소 추가")}
      form={form}
      verb={repository ? t("Save", "저장") : t("Add", "추가")}
      save={save}
      done={
        repository ? t("Saved", "저장했습니다") : t(`Added ${id}`, `${id} 저장소를 추가했습니다`)
      }
      onClose={close}
    >
      {!repository && (
        <TextField
          form={form}
          name="id"
          label={t("Name", "이름")}
          required
          maxLength={64}
          {...VERBATIM}
          hint={t(
            "In Latin letters, digits, -, _ and dots. It can't change later.",
            "영문, 숫자, -, _, 마침표만 쓸 수 있고, 나중에 바꿀 수 없습니다.",
          )}
        />
      )}
      <Origin form={form} />
      <Work form={form} />
      <Progress kind="repository" id={id} />
    </FormDialog>
  );
}

function Origin({ form }: { form: RepositoryForm }) {
  const { values } = form;
  const host = newHost(form);
  return (
    <>
      <TextField
        form={form}
        name="url"
        label="URL"
        required
        placeholder="https://git.example/acme/shop.git"
        inputMode="url"
        {...VERBATIM}
        hint={t(
          "An https URL, or a path on the machine that runs Hive's tools. Not SSH.",
          "https URL 또는 Hive 도구 서비스가 있는 서버의 경로입니다. SSH는 지원하지 않습니다.",
        )}
      />
      {!isPath(values.url) && (
        <div className="stack tight">
          <CredentialFields
            values={values}
            onChange={form.set}
            ways={["auto", "basic", "bearer", "header"]}
          />
        </div>
      )}
      {host && (
        <CheckField
          form={form}
          name="movesSecret"
          label={t(`Send the secret to ${host}`, `시크릿을 ${host} 주소로 보내기`)}
          hint={t(
            "That is another host than it was given for.",
            "처음 지정한 호스트와 다른 곳입니다.",
          )}
        />
      )}
    </>
  );
}

function Work({ form }: { form: RepositoryForm }) {
  return (
    <>
      <div className="columns">
        <TextField
          form={form}
          name="branch"
          label={t("Branch", "브랜치")}
          {...VERBATIM}
          hint={t(
            "Where people work. If empty, the origin's default.",
            "사람들이 쓰는 브랜치입니다. 비우면 원격의 기본값을 씁니다.",
          )}
        />
        <TextField
          form={form}
          name="mergeBranch"
          label={t("Merge branch", "병합 브랜치")}
          {...VERBATIM}
          hint={t(
            "Where finished work is pushed. If empty, hive.",
            "끝난 내용을 푸시할 곳입니다. 비우면 hive를 씁니다.",
          )}
        />
      </div>
      <div className="columns">
        <TextArea
          form={form}
          name="setupCommand"
          label={t("Setup command", "설치 명령")}
          className="mono short"
          placeholder="uv sync"
          {...VERBATIM}
          hint={t(
            "Installs the dependencies in each clone. Only this command has a network.",
            "복제본마다 의존성을 설치합니다. 이 명령만 네트워크를 쓸 수 있습니다.",
          )}
        />
        <TextArea
          form={form}
          name="checkCommand"
          label={t("Check command", "검사 명령")}
          className="mono short"
          placeholder="uv run pytest"
          {...VERBATIM}
          hint={t(
            "Must succeed for work to be merged. If empty, nothing is checked.",
            "성공해야 병합됩니다. 비우면 검사하지 않습니다.",
          )}
        />
      </div>
      <TextField
        form={form}
        name="rooms"
        label={t("Rooms", "대화방")}
        {...VERBATIM}
        hint={t(
          "Those that may use it, such as: eng, ops-*. If empty, every room.",
          "사용할 수 있는 대화방입니다(예: eng, ops-*). 비우면 모든 대화방에서 쓸 수 있습니다.",
        )}
      />
      <CheckField
        form={form}
        name="askForShell"
        label={t("Ask before shell commands", "셸 명령 전에 승인 요청")}
        hint={t(
          "Otherwise a sandboxed command runs unasked in a clone.",
          "선택하지 않으면 복제본의 샌드박스 명령은 승인 없이 실행됩니다.",
        )}
      />
    </>
  );
}

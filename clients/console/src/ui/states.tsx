import { HiveError, type Status } from "hivecorp-client/browser";
import { CircleAlert, Info, type LucideIcon, RotateCw } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { isPassing } from "@/api/calls";
import type { Pages, Read } from "@/api/queries";
import { sentence } from "@/lib/format";
import { t } from "@/lib/language";
import type { Tone } from "./Badge";
import { Button } from "./Button";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What to do next. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon aria-hidden />
      </span>
      <p className="empty-title">{title}</p>
      {children && <div className="muted">{children}</div>}
      {action && <div className="cluster">{action}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status">
      <span className="visually-hidden">{t("Loading", "불러오는 중")}</span>
      <i />
      <i />
      <i />
      <p className="muted small">
        {t(
          "This is taking a while. If nothing comes, check Hive with “hive doctor”.",
          "시간이 걸리고 있습니다. 계속 이러면 “hive doctor”로 Hive를 점검해 보세요.",
        )}
      </p>
    </div>
  );
}

interface NoticeProps {
  tone?: Tone;
  title?: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Notice({ tone = "neutral", title, children, action }: NoticeProps) {
  const Icon = tone === "bad" || tone === "waiting" ? CircleAlert : Info;
  return (
    <div className={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon aria-hidden />
      <div className="grow">
        {title && <p className="strong">{title}</p>}
        {children}
      </div>
      {action && <div className="cluster">{action}</div>}
    </div>
  );
}

function headline(status: Status): string {
  switch (status) {
    case "INVALID_ARGUMENT":
      return t("Hive can't take this as it is", "입력한 내용을 확인해 주세요");
    case "NOT_FOUND":
      return t("This doesn't exist, or was deleted", "없거나 삭제된 항목입니다");
    case "ALREADY_EXISTS":
      return t("This exists already", "이미 있습니다");
    case "PERMISSION_DENIED":
      return t("Your token doesn't allow this", "이 토큰에는 권한이 없습니다");
    case "UNAUTHENTICATED":
      return t("Sign in again", "다시 로그인해 주세요");
    case "FAILED_PRECONDITION":
    case "UNIMPLEMENTED":
      return t("This can't be done as things stand", "지금 상태에서는 할 수 없습니다");
    case "ABORTED":
      return t("This changed meanwhile; look again", "그사이 바뀌었습니다. 다시 확인해 주세요");
    case "RESOURCE_EXHAUSTED":
      return t("A limit was reached", "한도에 도달했습니다");
    case "UNAVAILABLE":
    case "DEADLINE_EXCEEDED":
      return t("Hive isn't answering", "Hive가 응답하지 않습니다");
    default:
      return t("Something went wrong", "문제가 생겼습니다");
  }
}

/** The service's own words, which name the cause and the cure. */
export function describeError(error: Error): string {
  if (!(error instanceof HiveError)) return error.message;
  if (error.reason === "UNREACHABLE") {
    return t(
      "Check that it is running, and your connection. Nothing you typed is lost.",
      "Hive가 실행 중인지, 연결에 문제가 없는지 확인해 주세요. 입력한 내용은 그대로 있습니다.",
    );
  }
  return sentence(error.message.replace(`${error.code}: `, ""));
}

/** Nothing, unless there is an error. */
export function Failure({ error, retry }: { error: Error | null | undefined; retry?: () => void }) {
  if (!error) return null;
  const again = retry && (
    <Button small icon={RotateCw} onClick={() => retry()}>
      {t("Try again", "다시 시도")}
    </Button>
  );
  // Any other error is the console's own, already in the reader's language.
  const title = error instanceof HiveError ? headline(error.code) : undefined;
  return (
    <Notice tone="bad" title={title} action={again}>
      <p className="text">{describeError(error)}</p>
    </Notice>
  );
}

interface LoadedProps<Data> {
  from: Read<Data>;
  children: (data: Data) => ReactNode;
}

/** The data once it is there. Through an outage, what was last read stays on screen. */
export function Loaded<Data>({ from, children }: LoadedProps<Data>) {
  const { data, error } = from;
  if (data !== undefined && (!error || isPassing(error))) {
    return children(data);
  }
  if (!error) return <Loading />;
  return (
    <div className="failed">
      <Failure error={error} retry={from.refetch} />
    </div>
  );
}

/** The end of a list. It loads the next page when it is scrolled into view, or pressed. */
export function More({ of, label }: { of: Pages<unknown>; label?: string }) {
  const end = useRef<HTMLDivElement>(null);
  const loadMore = useEffectEvent(of.loadMore);
  const ready = of.hasMore && !of.isFetching && !of.error;
  useEffect(() => {
    if (!(ready && end.current)) return;
    const observer = new IntersectionObserver(([entry]) => entry?.isIntersecting && loadMore());
    observer.observe(end.current);
    return () => observer.disconnect();
  }, [ready]);
  if (!of.hasMore) return null;
  return (
    <div className="more" ref={end}>
      <Button small variant="ghost" busy={of.isFetching} onClick={of.loadMore}>
        {label ?? t("Show more", "더 보기")}
      </Button>
    </div>
  );
}

import { type Turn, Rating_Verdict as Verdict } from "hivecorp-client/agent";
import { ThumbsDown, ThumbsUp } from "lucide-react";
import { call, rpc } from "@/api/calls";
import { here, Link, navigate, setParameters, to, useParameters } from "@/lib/address";
import { useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, TextArea } from "@/ui/fields";
import { noteTurn } from "./history";

/** A turn's rating, or the buttons that give it one. */
export function Rating({ turn }: { turn: Turn }) {
  if (turn.rating) return <GivenRating rating={turn.rating} />;
  const rate = (verdict: string) => () => navigate(here({ rate: turn.id, verdict }));
  return (
    <>
      <IconButton
        small
        icon={ThumbsUp}
        label={t("Good answer", "좋은 답변")}
        onClick={rate("good")}
      />
      <IconButton
        small
        icon={ThumbsDown}
        label={t("Bad answer", "아쉬운 답변")}
        onClick={rate("bad")}
      />
    </>
  );
}

export function GivenRating({ rating }: { rating: NonNullable<Turn["rating"]> }) {
  const isGood = rating.verdict === Verdict.GOOD;
  const title = [rating.principal, rating.comment].filter(Boolean).join(": ");
  return (
    <span className="cluster chat-rating">
      <Badge tone={isGood ? "good" : "bad"} icon={isGood ? ThumbsUp : ThumbsDown} title={title}>
        {isGood ? t("Rated good", "좋음") : t("Rated bad", "아쉬움")}
      </Badge>
      {rating.lessonId && (
        <Link className="muted small" href={to.memory(rating.lessonId)}>
          {t("Lesson", "교훈")}
        </Link>
      )}
    </span>
  );
}

export function RatingDialog({ turnId }: { turnId: string }) {
  const isGood = useParameters().verdict !== "bad";
  const form = useForm(["rating", turnId], { comment: "", storeLesson: false as boolean });
  const { comment, storeLesson } = form.values;
  const save = async () => {
    const verdict = isGood ? Verdict.GOOD : Verdict.BAD;
    noteTurn(await call(rpc.rateTurn, { turnId, verdict, comment: comment.trim(), storeLesson }));
  };
  return (
    <FormDialog
      title={isGood ? t("A good answer", "좋은 답변") : t("A bad answer", "아쉬운 답변")}
      shape="narrow"
      form={form}
      verb={t("Rate", "평가하기")}
      save={save}
      done={
        storeLesson
          ? t("Rated, and the lesson is stored", "평가하고 교훈을 저장했습니다")
          : t("Rated", "평가했습니다")
      }
      onClose={() => setParameters({ rate: undefined, verdict: undefined })}
    >
      <p className="muted">
        {isGood
          ? t(
              "The memories that it found will rank higher. ",
              "이 답변이 찾은 기억의 순위가 올라갑니다. ",
            )
          : t(
              "The memories that it found will rank lower. ",
              "이 답변이 찾은 기억의 순위가 내려갑니다. ",
            )}
        {t("An answer is rated once.", "평가는 한 번만 할 수 있습니다.")}
      </p>
      <TextArea
        form={form}
        name="comment"
        label={t("Comment", "의견")}
        required={storeLesson}
        placeholder={
          isGood
            ? t("What should it keep doing? (optional)", "앞으로도 지켰으면 하는 점 (선택)")
            : t("What should it do next time? (optional)", "다음에는 어떻게 하면 좋을까요? (선택)")
        }
      />
      <CheckField
        form={form}
        name="storeLesson"
        label={t("Store the comment as a lesson", "의견을 교훈으로 저장")}
        hint={t(
          "Agents in this room recall it when asked something similar.",
          "이 대화방에서 비슷한 요청을 받으면 에이전트가 떠올립니다.",
        )}
      />
    </FormDialog>
  );
}

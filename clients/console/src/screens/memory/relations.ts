// A memory's links, as seen from that memory.
import { Link_Kind as Kind, type Link } from "hivecorp-client/memory";
import { t } from "@/lib/language";

export interface Relation {
  link: Link;
  /** The memory at the other end. */
  otherId: string;
  /** `both` is for the kinds that mean the same either way. */
  direction: "out" | "in" | "both";
}

/** What stands on the arrow, and what the other memory is to the source and to the target. */
type Words = [onArrow: string, out: string, into: string];

function kinds(): [Kind, Words][] {
  const all: [Kind, english: Words, korean: Words][] = [
    [Kind.RELATED, ["related", "Related to", ""], ["관련", "관련된 기억", ""]],
    [Kind.CONTRADICTS, ["contradicts", "Contradicts", ""], ["상충", "상충하는 기억", ""]],
    [Kind.CAUSED, ["led to", "Led to", "Caused by"], ["유발", "결과", "원인"]],
    [
      Kind.LEARNED_FROM,
      ["learned from", "Learned from", "Taught us"],
      ["배운 곳", "배운 곳", "여기서 배운 것"],
    ],
    [
      Kind.DEPENDS_ON,
      ["depends on", "Depends on", "Needed by"],
      ["의존", "필요한 것", "필요로 하는 곳"],
    ],
    [Kind.PRODUCED, ["produced", "Produced", "Produced by"], ["산출", "산출물", "산출한 곳"]],
    [
      Kind.SUPERSEDES,
      ["supersedes", "Supersedes", "Superseded by"],
      ["대체", "대체된 기억", "대체한 기억"],
    ],
    [Kind.IS_A, ["is a", "Is a case of", "Has the case"], ["사례", "상위 개념", "사례"]],
    [Kind.PART_OF, ["part of", "Part of", "Has the part"], ["일부", "전체", "일부"]],
    [Kind.FOLLOWED_BY, ["followed by", "Followed by", "Follows"], ["다음", "다음", "이전"]],
    [Kind.CONTAINS, ["contains", "Contains", "Contained in"], ["포함", "담긴 것", "담고 있는 곳"]],
    [Kind.REFERENCES, ["cites", "Cites", "Cited by"], ["인용", "인용한 자료", "인용된 곳"]],
  ];
  return all.map(([kind, english, korean]) => [kind, t(english, korean)]);
}

function wordsOf(kind: Kind): Words {
  return new Map(kinds()).get(kind) ?? [t("linked", "연결"), t("Linked to", "연결된 기억"), ""];
}

/** Those that people made come first, and then the strongest. */
export function relationsOf(id: string, links: Link[]): Relation[] {
  const sorted = links.toSorted(
    (one, other) =>
      Number(one.learned) - Number(other.learned) || (other.weight ?? 1) - (one.weight ?? 1),
  );
  return sorted.map((link) => {
    const isOut = link.sourceId === id;
    const direction = isOut ? "out" : "in";
    const otherId = isOut ? link.targetId : link.sourceId;
    return { link, otherId, direction: wordsOf(link.kind)[2] ? direction : "both" };
  });
}

export function arrowLabel({ link }: Relation): string {
  return wordsOf(link.kind)[0];
}

export function relationLabel({ link, direction }: Relation): string {
  return wordsOf(link.kind)[direction === "in" ? 2 : 1];
}

export interface RelationChoice {
  kind: Kind;
  isOut: boolean;
  label: string;
}

/** Each kind in each of its directions. */
export function relationChoices(): RelationChoice[] {
  return kinds()
    .flatMap(([kind, [, out, into]]) => [
      { kind, isOut: true, label: out },
      { kind, isOut: false, label: into },
    ])
    .filter((choice) => choice.label);
}

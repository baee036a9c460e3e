"""Reading the claim of an English sentence."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hivecorp_memory.search.contradictions.claims import OVER, UNDER, Claim, Part, Term
from hivecorp_memory.search.contradictions.tokens import Token, tokenize, word_set
from hivecorp_memory.search.memories.succession import tells_of_change
from hivecorp_search import text
from hivecorp_search.english import BASE_FORMS, FUNCTION_WORDS


@lru_cache(maxsize=20_000)
def stem_of(word: str) -> str:
    terms = text.terms(word)
    if not terms or not word[0].isalnum():
        return word
    return "-".join(terms[1:]) if "-" in word else terms[0]


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem_of, words.split()))


_REWRITES = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in [
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"n't\b", " not"),
        (r"^(?:update|correction|note|reminder|rule|policy|decision|new):", ""),
        (r"^(?:from|starting|effective|since|going forward)\b[^,]{0,30},", "now"),
        (r"\b(?:from now on|from today|going forward)\b", "now"),
        (r",? (?:because|so that|since) .*|, so .*", ""),
        (r"\b(?:up to|at most|no more than|(?:less|fewer) than|no later than)\b", "under"),
        (r"\b(?:at least|more than)\b", "over"),
        (r"\b(?:(?:is|are) (?:now )?(?:in charge of|responsible for)|looks? after)\b", "owns"),
        (r"\b(?:takes|took|has taken) over\b", "now owns"),
        (r"\b(?:instead of|rather than|in place of)\b|, not\b", " instead"),
        (r"\breplaced (.+) with\b", r"switched from \1 to"),
        (r"\b(?:scheduled|planned|set) for\b", "on"),
        (r"\bno longer\b", "not"),
        (r"\bany more\b", "anymore"),
        (r"\b(is|are) (?:turned |switched )?off\b", r"\1 disabled"),
        (r"\b(is|are)(?: now)? closed\b", r"\1 not open"),
        (r"\bexclud", "do not includ"),
        (r"\b(the|our) new\b", r"\1 now"),
        (r"\bok\b", "okay"),
        (r"\b(?:starts?|begins?) (?=at |on )", "is "),
    ]
]
_COPULAS = word_set("is are am : =")
_AUXILIARIES = _COPULAS | word_set("was were has have had must should may can will shall do does")
_PRONOUNS = word_set("we you they it i he she everyone")
_DETERMINERS = word_set("the our a an its their every each all")
_PREPOSITIONS = word_set("in on at to by for of from with via through")
_CONDITIONS = word_set("for if when unless during except while where whenever before after")
_NEGATIONS = word_set("not no never nobody nothing none without")
_NEGATIVE = _stems("forbid prohibit ban disallow avoid optional disable stop")
_PERMISSIONS = word_set("may can allow allows allowed permitted okay fine welcome")
_BOUNDS = dict.fromkeys(word_set("over above minimum min"), OVER)
_BOUNDS |= dict.fromkeys(word_set("under below within maximum max until"), UNDER)
_CHANGES = _stems(
    "now change move switch migrate raise lower increase reduce extend shorten cut postpone "
    "reschedule anymore currently relocate upgrade"
)
# They say little that the rest of the sentence doesn't.
_LIGHT = _stems(
    "always use need require mandatory enable get go run hold set happen last cost "
    "locate base host decide agree choose per via take place long want prefer"
)
_SYNONYMS = {
    stem_of(word): stem_of(group.split()[0])
    for group in [
        "keep retain store",
        "own lead manage handle maintain head",
        "end expire finish",
        "employee staff",
        "customer client",
        "limit cap",
    ]
    for word in group.split()
}
_VERBS = (
    _LIGHT
    | _CHANGES - _stems("now currently anymore")
    | _stems(
        "keep retain store own lead manage handle maintain end expire finish open close listen "
        "start begin "
        "seat ship deploy send write pay charge give receive meet work live report renew approve "
        "support offer accept include cover rotate reply answer respond submit ask contact put"
    )
)
_NEEDS = _stems("need require optional mandatory")
_OF_MANY = re.compile(
    r"\b(?:also|too|another|additionally|available|there (?:is|are)|on leave|holiday|speaks?"
    r"|(?:ships?|delivers?|exports?) to|(?:works?|working|partners?|meets?) (?:on|with))\b"
    r"|. (?:support|integrate|include|sell|accept|offer)s? ",
    re.I,
)
_OWNING = _stems("own approve")
# One thing has only one of each, so even a word in lower case is its answer.
_ATTRIBUTES = _stems(
    "password branch currency color colour font region address owner provider vendor name format "
    "zone timezone database channel contact manager lead default"
)
_SERIALS = _stems("note item ticket entry fact memo number step chapter page issue order record")
_OF_A_MOMENT = re.compile(
    r"\b(?:today|yesterday|tonight|tomorrow|(?:this|last) (?:week|month|morning|sprint))\b", re.I
)
_NO_CLAIM = re.compile(
    r"\b(?:used to|previously|formerly|so far|maybe|might)\b|\?$"
    r"|^(?:revenue|sales|sign-?ups|traffic|usage|users|churn|profit)\b.* (?:in|de)creased\b",
    re.I,
)


def read(sentence: str) -> Claim:
    is_change = tells_of_change(sentence)
    for pattern, replacement in _REWRITES:
        sentence = pattern.sub(replacement, sentence).strip()
    tokens = tokenize(sentence)
    words = ["" if token.values else token.written.lower() for token in tokens]
    stems = [word and stem_of(word) for word in words]
    verb = _predicate_start(tokens, words, stems)
    is_change |= "instead" in words or not _CHANGES.isdisjoint(stems[verb:] + stems[:1])

    claim = Claim(is_korean=False, is_change=is_change)
    negations = sum(word in _NEGATIONS for word in words) + sum(s in _NEGATIVE for s in stems)
    claim.is_negative = negations % 2 == 1
    claim.is_permission = not _PERMISSIONS.isdisjoint(words)
    claim.is_about_need = not _NEEDS.isdisjoint(stems)
    is_diary_entry = words[1:2] == ["with"] and "on" in words  # "Lunch with Acme on Monday"
    claim.is_one_of_many = is_diary_entry or bool(_OF_MANY.search(sentence))
    claim.is_record = (
        _is_past(words[verb:], stems[verb:])
        or bool(_NO_CLAIM.search(sentence))
        or (bool(_OF_A_MOMENT.search(sentence)) and not is_change)
    )

    parts = _parts(tokens, words, stems, verb, is_change)
    for place, (token, part) in enumerate(zip(tokens, parts, strict=True)):
        word, stem, is_name = words[place], stems[place], _is_name(token, place)
        claim.terms += [Term(token.written, part, value=value) for value in token.values]
        if word in _BOUNDS:
            claim.terms.append(Term(word, part, _BOUNDS[word]))
        elif is_name or (word and not _is_empty(word, stem)):
            stem = stem if is_name else _SYNONYMS.get(stem, stem)
            is_answer = _is_answer(tokens, words, stems, place, verb)
            claim.terms.append(Term(token.written, part, stem, is_answer=is_answer))
    return claim


def _is_empty(word: str, stem: str) -> bool:
    if word in ("before", "after"):
        return False
    if word in FUNCTION_WORDS or word in _NEGATIONS or word in (",", ":", "=", "instead", "every"):
        return True
    return word in _PERMISSIONS or any(stem in each for each in (_LIGHT, _CHANGES, _NEGATIVE))


def _is_name(token: Token, place: int) -> bool:
    """By a capital that no sentence needs, or as an identifier."""
    written = token.written
    if token.values or written in (",", ":", "=", "I"):
        return False
    after_first = written[1:] if place == 0 else written
    return after_first != after_first.lower() or not written.replace("-", "").isalpha()


def _predicate_start(tokens: Sequence[Token], words: Sequence[str], stems: Sequence[str]) -> int:
    """The place of the main verb, or of what stands for it. It is a guess."""
    ends = (n for n, word in enumerate(words) if n and word in ("and", "if", "when", "but"))
    places = range(1, len(words))
    clause = range(1, max(next(ends, len(words)), min(len(words), 4)))

    def may_be_verb(place: int) -> bool:
        is_lower = words[place] == tokens[place].written and words[place].isalpha()
        return is_lower and words[place - 1] not in _DETERMINERS | _PREPOSITIONS

    def looks_like_verb(place: int) -> bool:
        has_object = place + 1 < len(words) and words[place + 1] in {"", *_DETERMINERS}
        is_inflected = words[place].endswith("ed") or words[place] in BASE_FORMS
        return is_inflected or (words[place].endswith("s") and has_object)

    if not words or words[0] in ("never", "always", "do", "please", "avoid"):
        return 0
    if words[0] in _PRONOUNS:
        return 1
    guesses = [
        (n for n in clause if words[n] in _AUXILIARIES),
        (n for n in [0] if words[0].endswith("ed") and words[1:2] == [""]),
        (n for n in clause if may_be_verb(n) and stems[n] in _VERBS and words[n].endswith("s")),
        (n for n in [0] if stems[0] in _VERBS and not words[0].endswith(("s", "ing"))),
        (n for n in places if may_be_verb(n) and (stems[n] in _VERBS or looks_like_verb(n))),
        (n for n in places if words[n] in ("at", "on", "in", "with", "to")),
    ]
    return next((place for guess in guesses for place in guess), len(words))


def _is_past(words: Sequence[str], stems: Sequence[str]) -> bool:
    """For the words from the verb on. A change or a decision still holds."""
    if not words or not _CHANGES.isdisjoint(stems[:3]):
        return False
    if stems[0] in _stems("decide agree choose stop ban"):
        return False
    verb = words[0]
    is_irregular = verb in BASE_FORMS and verb != "goes"
    is_regular = verb.endswith("ed") and not verb.endswith("eed")
    return verb in ("was", "were", "had", "did") or is_irregular or is_regular


def _parts(
    tokens: Sequence[Token], words: Sequence[str], stems: Sequence[str], verb: int, is_change: bool
) -> list[Part]:
    parts, part = [], Part.SUBJECT
    for place, word in enumerate(words):
        following = tokens[place + 1].values if place + 1 < len(tokens) else ()
        kinds = {each.kind for each in following}
        is_how_long = word in ("for", "before", "after") and bool(kinds & {"duration", "time"})
        if place == verb or (place > verb and word in ("to", ",") and part is Part.FORMER):
            part = Part.PREDICATE
        elif word == "instead" or (is_change and word == "from" and place > verb):
            part = Part.FORMER
        elif place > verb and word in _CONDITIONS and not is_how_long:
            part = Part.CONDITION
        elif part is Part.CONDITION and (is_how_long or word in ("to", "at", ",")):
            part = Part.PREDICATE
        is_number = any(each.kind == "number" for each in tokens[place].values)
        is_serial = is_number and place > 0 and stems[place - 1] in _SERIALS
        parts.append(Part.SUBJECT if is_serial else part)
    return parts


def _is_answer(
    tokens: Sequence[Token], words: Sequence[str], stems: Sequence[str], place: int, verb: int
) -> bool:
    is_name = _is_name(tokens[place], place)
    if place < verb:
        said = [word for word in words[verb:] if word != "now"]
        is_owner = bool(said) and _SYNONYMS.get(stem_of(said[0]), stem_of(said[0])) in _OWNING
        is_the_one = len(said) > 2 and said[0] == "is" and said[1] in ("the", "our")
        is_actor = verb <= 4 and not set(words[:verb]) & (_PREPOSITIONS | {"and"})
        return is_actor and (is_owner or (is_the_one and (is_name or place == 0)))
    if {"a", "an"} & set(words[verb:place]):  # "we have an office in Busan"
        return False
    before = place - 1
    while before > verb and (words[before] in ("the", "now") or _is_name(tokens[before], before)):
        before -= 1
    if words[before] in _COPULAS:
        return is_name or (verb > 0 and stems[verb - 1] in _ATTRIBUTES and place == len(words) - 1)
    leads_to_one = words[before] in ("in", "on", "at", "to", "by", "via", "through", "as", "with")
    return is_name and (leads_to_one or stems[before] in ("use", "ask", "contact"))

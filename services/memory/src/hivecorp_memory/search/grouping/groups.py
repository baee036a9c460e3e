"""GroupTexts: find each text's nearest few, and join those that say the same, the closest first."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from itertools import batched, product, zip_longest

import numpy as np

from hive.memory.v1.memory_pb2 import GroupTextsRequest, GroupTextsResponse
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search.grouping import statement
from hivecorp_memory.search.grouping.likeness import (
    Remark,
    Text,
    disagree,
    likeness,
    share_a_template,
)
from hivecorp_runtime.errors import InvalidArgument, Unavailable
from hivecorp_search import text
from hivecorp_search.embedder import Embedder, State
from hivecorp_search.vectors import cosines

_MOST_TEXTS = 5000
_LONGEST_TEXT = 2000
_MOST_CHARACTERS = 2**20
_MOST_EMBEDDED = 1000
_EMBEDDED_AT_ONCE = 8  # few enough for one core, and for a query never to wait long behind them
_NEIGHBOURS = 6
_REPEATED = 3
_WORDS_INDEXED = 30
_TEXTS_PER_WORD = 100
_MEMBERS_COMPARED = 8
_ALIKE_SHARE = 0.3
"""Of the pairs between two groups, so that no chain of near misses joins them."""
_BURST_SECONDS = 0.002
_REST_PER_SECOND_OF_WORK = 3


async def group_texts(deps: Dependencies, request: GroupTextsRequest) -> GroupTextsResponse:
    _check(request)
    texts: dict[str, Text] = {}
    replies = Counter(request.texts if request.subjects else ())

    def read(written: str) -> Text:
        if written not in texts:
            texts[written] = Text(statement.read(written, is_reply=written in replies))
        return texts[written]

    remarks: dict[tuple[str, str], tuple[Remark, list[int]]] = {}
    async for index, (written, subject) in _paced(
        enumerate(zip_longest(request.texts, request.subjects))
    ):
        if read(written).statement.words:
            its_subject = None if subject is None else read(subject)
            remark = Remark(read(written), its_subject, replies[written] >= _REPEATED)
            key = (written, subject if remark.needs_subject else "")
            remarks.setdefault(key, (remark, []))[1].append(index)
    await _embed(deps.shelves.embedder, texts)

    distinct = [remark for remark, _ in remarks.values()]
    indexes = [its_indexes for _, its_indexes in remarks.values()]
    response = GroupTextsResponse()
    async for group in _paced(await _join(distinct)):
        ranked = await _most_typical_first(group, distinct, indexes)
        members = [index for each in ranked for index in indexes[each]]
        says_something = any(distinct[each].text.statement.is_informative for each in group)
        if len(members) > 1 and (says_something or not request.subjects):
            response.groups.add(indexes=members)
    return response


def _check(request: GroupTextsRequest) -> None:
    if len(request.texts) > _MOST_TEXTS:
        raise InvalidArgument(
            f"texts has {len(request.texts)} items and the limit is {_MOST_TEXTS}; send fewer",
            reason="TOO_MANY_ITEMS",
        )
    if request.subjects and len(request.subjects) != len(request.texts):
        raise InvalidArgument("subjects must be empty, or have one item for each of texts")
    if sum(map(len, [*request.texts, *request.subjects])) > _MOST_CHARACTERS:
        raise InvalidArgument(
            f"texts and subjects have over {_MOST_CHARACTERS:,} characters in all; send fewer",
            reason="TOO_LONG",
        )
    for name, items in (("texts", request.texts), ("subjects", request.subjects)):
        for index, item in enumerate(items):
            if len(item) > _LONGEST_TEXT:
                raise InvalidArgument(
                    f"{name}[{index}] has {len(item)} characters and the limit is "
                    f"{_LONGEST_TEXT}; shorten it",
                    reason="TOO_LONG",
                )


async def _paced[T](items: Iterable[T]) -> AsyncIterator[T]:
    """Rests between bursts of work. In a thread, that work would keep the GIL from chats."""
    since = time.monotonic()
    for item in items:
        yield item
        if (worked := time.monotonic() - since) >= _BURST_SECONDS:
            await asyncio.sleep(min(worked * _REST_PER_SECOND_OF_WORK, 0.1))
            since = time.monotonic()


async def _embed(embedder: Embedder, texts: dict[str, Text]) -> None:
    """Texts that get no vector are compared by their words."""
    if embedder.state is not State.READY:
        return
    chosen = [written for written, each in texts.items() if each.statement.words][:_MOST_EMBEDDED]
    with suppress(Unavailable):
        async for batch in _paced(batched(sorted(chosen, key=len), _EMBEDDED_AT_ONCE)):
            lines = [text.to_embed(each, text.passages(each)[:1])[0] for each in batch]
            for written, vector in zip(batch, await embedder.passages(lines), strict=True):
                texts[written].vector = embedder.as_query(vector)


async def _join(remarks: Sequence[Remark]) -> list[list[int]]:
    links = []
    async for a, b in _paced(await _near_in_words(remarks) | await _near_in_meaning(remarks)):
        if strength := likeness(remarks[a], remarks[b]):
            links.append((-strength, a, b))

    group_of = [[number] for number in range(len(remarks))]
    async for _, a, b in _paced(sorted(links)):
        smaller, larger = sorted((group_of[a], group_of[b]), key=len)
        if smaller is not larger and await _belong_together(remarks, smaller, larger):
            larger += smaller
            for number in smaller:
                group_of[number] = larger
    return [group for number, group in enumerate(group_of) if group[0] == number]


async def _belong_together(remarks: Sequence[Remark], one: list[int], other: list[int]) -> bool:
    pairs, alike, alike_in_form = list(product(_sample(one), _sample(other))), 0, 0
    async for a, b in _paced(pairs):
        if disagree(remarks[a], remarks[b]):
            return False
        if share_a_template(remarks[a], remarks[b]):
            alike_in_form += 1
        elif likeness(remarks[a], remarks[b]):
            alike += 1
    return alike >= _ALIKE_SHARE * len(pairs) and alike > alike_in_form


def _sample(group: list[int]) -> list[int]:
    return group[:: 1 + (len(group) - 1) // _MEMBERS_COMPARED]


async def _near_in_words(remarks: Sequence[Remark]) -> set[tuple[int, int]]:
    having: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_TEXTS_PER_WORD))
    pairs: set[tuple[int, int]] = set()
    async for number, remark in _paced(enumerate(remarks)):
        words = remark.text.statement.words
        if remark.subject and remark.needs_subject:
            words = words + remark.subject.statement.words
        shared: Counter[int] = Counter()
        for key in dict.fromkeys(word.key for word in words[:_WORDS_INDEXED]):
            shared.update(reversed(having[key]))
            having[key].append(number)
        pairs.update((other, number) for other, _ in shared.most_common(_NEIGHBOURS))
    return pairs


async def _near_in_meaning(remarks: Sequence[Remark]) -> set[tuple[int, int]]:
    found = {n: each.text.vector.vector for n, each in enumerate(remarks) if each.text.vector}
    numbers, vectors = list(found), np.array(list(found.values()))
    pairs: set[tuple[int, int]] = set()
    async for place in _paced(range(1, len(numbers))):
        nearest = np.argsort(cosines(vectors[place], vectors[:place]), kind="stable")[-_NEIGHBOURS:]
        pairs.update((numbers[other], numbers[place]) for other in nearest.tolist())
    return pairs


async def _most_typical_first(
    group: list[int], remarks: Sequence[Remark], indexes: Sequence[list[int]]
) -> list[int]:
    if len(group) == 1:
        return group
    ranks = {}
    async for number in _paced(group):
        remark, said = remarks[number], remarks[number].text.statement
        support = sum(likeness(remark, remarks[n]) * len(indexes[n]) for n in _sample(group))
        flaws = (not said.is_informative, remark.needs_subject, said.padding > 0)
        ranks[number] = (flaws, -support, -len(said.words), number)
    return sorted(group, key=ranks.__getitem__)

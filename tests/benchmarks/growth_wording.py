"""Whether repeated corrections and questions are found, by words alone and with the embedder.

It needs no data. With --errors it also prints the wrong proposals and the missed cases.
"""

import random
import sys
import tempfile
import uuid
from pathlib import Path

from hive.memory.v1.memory_pb2 import Embedder
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_search.settings import DEFAULT_MODEL
from hivecorp_testing.checks import eventually
from hivecorp_testing.data_sets import COMPANY, lines
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_testing.work import Work
from hivecorp_work.growth.detectors.asking import asks_for_knowledge
from hivecorp_work.growth.detectors.outages import tells_of_outage

WORDING = Path(__file__).parent / "wording"
STORE_SIZES = (1, 5, 90)
HITS = 5
OCCASIONS = ("Draft the launch note", "회의록 정리해줘", "Check the vendor contract")


def new_company(hive):
    hive.metadata = bearer(company=uuid.uuid4().hex, admin=True)


def of(count, total):
    return f"{count / max(total, 1):.2f} ({count} of {total})"


def score(hive, name, origin):
    """All cases are in one history. A proposal is right if all its evidence is of one true case."""
    new_company(hive)
    cases, case_of = lines(WORDING / f"{name}.jsonl"), {}
    for number, case in enumerate(cases):
        for text, message in zip(case["texts"], case.get("subjects", case["texts"]), strict=True):
            turn = hive.turn(message, room_id=f"room-{len(case_of)}", metadata=hive.metadata)
            case_of[turn.id] = number
            if origin == Proposal.CORRECTION:
                hive.call("RateTurn", turn_id=turn.id, verdict="BAD", comment=text)

    proposed = [each for each in hive.call("FindProposals").proposals if each.origin == origin]
    wanted = {number for number, case in enumerate(cases) if case["propose"]}
    found, errors = set(), []
    for proposal in proposed:
        numbers = {case_of[each.id] for each in proposal.evidence}
        if len(numbers) == 1 and numbers <= wanted - found:
            found |= numbers
        else:
            errors.append(f"wrong: {[each.text for each in proposal.evidence]}")
    errors += [f"missed: {cases[number]['texts']}" for number in sorted(wanted - found)]
    if "--errors" in sys.argv:
        print(*errors, sep="\n", file=sys.stderr)
    return {
        f"{name}: precision": of(len(found), len(proposed)),
        f"{name}: recall": of(len(found), len(wanted)),
    }


def word_for_word(hive):
    """Each line, said three times, goes through the detectors' filters and GroupTexts."""
    results = {}
    for line in lines(WORDING / "lines.jsonl"):
        text, kind = line["text"], line["kind"]
        if kind in ("question", "chat"):
            counts, subjects = asks_for_knowledge(text), ()
        else:
            counts, subjects = not tells_of_outage(text), OCCASIONS
        groups = hive.call("GroupTexts", texts=[text] * 3, subjects=subjects).groups
        counts = counts and any(len(group.indexes) == 3 for group in groups)
        results.setdefault(kind, []).append(counts)
        if "--errors" in sys.argv and counts != (kind in ("correction", "question")):
            print(f"{kind}: {text}", file=sys.stderr)
    return {
        f"word for word, counted: {kind}": of(sum(counted), len(counted))
        for kind, counted in results.items()
    }


def on_subject(hive, size):
    """The company's memories are dealt into stores of this size. A question goes to one of them."""
    chance, memories = random.Random(size), lines(COMPANY / "memories.jsonl")
    chance.shuffle(memories)
    stores = [memories[start : start + size] for start in range(0, len(memories), size)]
    queries = [
        each
        for each in lines(COMPANY / "queries.jsonl")
        if each["expected"] and not each["room"] and each["category"] not in ("action", "dated")
    ]
    homes = [
        (each["query"], chance.choice(stores)) for each in lines(WORDING / "unanswerable.jsonl")
    ]

    def has_hit(query):
        results = hive.call("SearchMemories", query=query, limit=HITS).results
        return any(result.on_subject for result in results)

    answered, unanswered = [], []
    for store in stores:
        new_company(hive)
        new = [{"title": each["title"], "content": each["content"]} for each in store]
        hive.call("BatchCreateMemories", memories=new)
        eventually(lambda: not hive.call("SearchMemories", query="x").pending_embeddings, 600)
        ids = {each["id"] for each in store}
        answered += [has_hit(each["query"]) for each in queries if each["expected"][0] in ids]
        unanswered += [has_hit(query) for query, home in homes if home is store]
    return {
        f"`on_subject` among {size}, with an answer": of(sum(answered), len(answered)),
        f"`on_subject` among {size}, with none": of(sum(unanswered), len(unanswered)),
    }


def measure(embedder):
    settings = {"embedder": embedder, "auth_secret": SECRET, "log_level": "error"}
    with (
        ScriptedModel(lambda _: "Noted.", record=False) as model,
        tempfile.TemporaryDirectory() as folder,
        Process("hive-local", data_dir=folder, **settings, **model.settings) as local,
        Work(local.address) as hive,
    ):
        new_company(hive)
        if embedder != "none":
            eventually(lambda: hive.call("GetEmbedder").state == Embedder.READY, seconds=600)
        figures = score(hive, "corrections", Proposal.CORRECTION)
        figures |= score(hive, "questions", Proposal.QUESTION)
        figures |= word_for_word(hive)
        for size in STORE_SIZES:
            figures |= on_subject(hive, size)
        return figures


if __name__ == "__main__":
    by_words, by_meaning = measure("none"), measure(DEFAULT_MODEL)
    print("\n## Wording\n\n| measure | words alone | default embedder |\n| --- | --- | --- |")
    for measure_name, figure in by_words.items():
        print(f"| {measure_name} | {figure} | {by_meaning[measure_name]} |")

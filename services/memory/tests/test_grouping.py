"""GroupTexts, and whether a search result is on its query's subject."""

import pytest

from hive.memory.v1.memory_pb2 import Embedder
from hivecorp_testing.checks import refused
from hivecorp_testing.embeddings import EmbeddingServer

# The texts of a list say the same, and neighbouring lists only look alike.
GROUPS = [
    ["Use pnpm, not npm", "Don't use npm. Use pnpm!", "npm 말고 pnpm 쓰세요"],
    ["Use npm, not pnpm", "npm instead of pnpm, please"],
    ["Set the timeout to 30 seconds", "the timeuot should be 30 seconds"],
    ["Set the timeout to 60 seconds", "timeout: 60 seconds"],
    ["Copy from staging to production", "again: copy it from staging to production"],
    ["Copy from production to staging", "please copy from production to staging"],
    ["Never deploy on Fridays", "No Friday deploys!"],
    ["Never deploy on Mondays", "don't deploy on monday"],
    ["Deploy on Fridays", "We deploy on Friday"],
    ["보고서는 김민수 님에게 보내세요", "보고서는 김민수님한테 보내줘"],
    ["보고서는 김민지 님에게 보내세요", "보고서 김민지에게 보내 주세요"],
    ["와이파이 비밀번호가 뭐예요?", "와이파이 비번 알려주세요", "사무실 와이파이 비밀번호 뭐야?"],
    ["请用中文回答", "请用中文回答"],
]
ALONE = [
    "请用英文回答",
    "wrong",
    "wrong",
    "틀렸어요",
    "틀렸어요",
    "You misunderstood me",
    "",
    "",
    "👎",
]


@pytest.fixture(scope="module")
def by_words(serve, tmp_path_factory):
    with serve(data_dir=tmp_path_factory.mktemp("data")) as memory:
        yield memory


def grouped(memory, texts, **fields):
    groups = memory.GroupTexts(texts=texts, **fields).groups
    return sorted(sorted(texts[index] for index in group.indexes) for group in groups)


def test_a_number_a_name_a_negation_or_a_direction_keeps_texts_apart(by_words):
    texts = [text for group in GROUPS for text in group] + ALONE
    assert grouped(by_words, texts) == sorted(map(sorted, GROUPS))


def test_a_short_reply_is_grouped_only_with_those_on_its_subject(by_words):
    replies = [
        ("It's 55", "What is the meal allowance?"),
        ("It's 55", "What is the taxi allowance?"),
        ("It's 55", "How many desks are there?"),
        ("The meal allowance is 55 euros", "Plan my trip"),
        ("no, 55!", "How much can I spend on meals?"),
    ]
    texts, subjects = zip(*replies, strict=True)
    [group] = by_words.GroupTexts(texts=texts, subjects=subjects).groups
    assert (group.indexes[0], sorted(group.indexes)) == (3, [0, 3, 4])


def test_replies_are_grouped_by_what_they_say_whatever_they_reply_to(by_words):
    groups = [
        [
            "We use Postgres, not MySQL.",
            "It's PostgreSQL, we dropped MySQL",
            "Use Postgres. MySQL is gone.",
        ],
        [
            "Too long. Keep it under five sentences.",
            "keep answers short, five sentences max",
            "Please use at most five sentences",
        ],
        ["Quotes need a PO (case 3)", "Quotes need a PO #2", "Quotes need a PO, again, 4th time"],
        ["Post it in channel 2"] * 3,
        ["Post it in channel 3"] * 3,
        ["Too formal"] * 3,
        ["너무 길어요"] * 3,
    ]
    on_one_topic = [
        "Translate the login page",
        "The login page needs a logo",
        "Cache the login page now",
    ]
    texts = [text for group in [*groups, on_one_topic, ["meh"] * 3] for text in group]
    subjects = ["Draft the note", "회의록 정리해줘", "Plan my trip"] * (len(texts) // 3)
    assert grouped(by_words, texts, subjects=subjects) == sorted(map(sorted, groups))


def test_input_past_a_limit_is_refused(by_words):
    assert not by_words.GroupTexts().groups
    for fields, cause in [
        ({"texts": ["a"] * 5001}, "the limit is 5000"),
        ({"texts": ["a" * 2001]}, "the limit is 2000"),
        ({"texts": ["a" * 2000] * 525}, "characters in all"),
        ({"texts": ["a", "b"], "subjects": ["c"]}, "one item for each"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            by_words.GroupTexts(**fields)


def test_meaning_adds_to_words_only_while_the_embedder_works(serve, tmp_path):
    same_words = ["Cite sources", "cite the sources"]
    same_meaning = ["lease vehicles", "차량 임대"]
    with EmbeddingServer(synonyms={"차량": "vehicles", "임대": "lease"}) as model:
        model.open.clear()
        with serve(data_dir=tmp_path, embedder=model.url) as memory:
            assert grouped(memory, same_words + same_meaning) == [same_words]
            model.open.set()
            memory.store("lease vehicles")
            memory.wait_for_vectors()
            assert grouped(memory, same_words + same_meaning) == [same_words, same_meaning]
            assert memory.SearchMemories(query="차량 임대").results[0].on_subject
            model.status = 500
            assert grouped(memory, same_words + same_meaning) == [same_words]
            assert memory.GetEmbedder().state == Embedder.FAILED


def test_the_nearest_memory_is_not_on_the_subject_for_one_word_in_common(by_words):
    by_words.store("The office dog is called Biscuit")
    [near] = by_words.SearchMemories(query="Where is the office printer?").results
    [right] = by_words.SearchMemories(query="Does the office have a dog?").results
    assert (near.on_subject, right.on_subject) == (False, True)

"""Search by meaning, against an embeddings endpoint that the tests control."""

from collections import Counter

import pytest

from hive.memory.v1.memory_pb2 import Embedder
from hivecorp_testing.checks import eventually
from hivecorp_testing.embeddings import EmbeddingServer

SYNONYMS = {"car": "vehicle", "rent": "lease"}
TEXTS = ["vehicle lease", "printer toner", "holiday calendar"]


@pytest.fixture
def model():
    with EmbeddingServer(synonyms=SYNONYMS) as server:
        yield server


def test_a_write_is_found_by_words_at_once_and_by_meaning_later(start, model):
    model.open.clear()
    memory = start(embedder=model.url, embedder_api_key="key")
    memory.store_all(*TEXTS)
    memory.say(*TEXTS)
    assert memory.GetEmbedder().state == Embedder.LOADING
    assert memory.SearchMemories(query="lease").pending_embeddings == 3
    assert (memory.find("lease"), memory.find("rent car")) == (["vehicle lease"], [])
    model.open.set()
    memory.wait_for_vectors()
    assert memory.find("rent car")[0] == memory.recall("rent car")[0] == "vehicle lease"
    assert model.authorization == "Bearer key"


def test_a_changed_model_embeds_again_and_never_mixes_vectors(serve, storage):
    for number, (size, seed) in enumerate([(128, 0), (256, 0), (256, 1)]):
        with (
            EmbeddingServer(size, seed, SYNONYMS) as model,
            serve(**storage, embedder=model.url) as memory,
        ):
            if number == 0:
                memory.store_all(*TEXTS)
            assert memory.find("lease")[0] == "vehicle lease"
            memory.wait_for_vectors()
            best = memory.SearchMemories(query="rent car", explain=True).results[0]
            assert best.memory.content == "vehicle lease"
            assert set(TEXTS) <= set(model.texts)


def test_scores_do_not_depend_on_how_close_a_model_puts_unrelated_texts(serve, tmp_path):
    scores = []
    for shared in (0, 2):  # with 2, any two texts have a cosine of about 0.8
        with (
            EmbeddingServer(synonyms=SYNONYMS, shared=shared) as model,
            serve(data_dir=tmp_path / str(shared), embedder=model.url) as memory,
        ):
            memory.store_all(*TEXTS)
            memory.wait_for_vectors()
            (best, *others) = memory.SearchMemories(query="rent car").results
            assert best.memory.content == "vehicle lease"
            assert all(each.score < best.score / 2 for each in others)
            scores.append(best.score)
    assert scores[1] == pytest.approx(scores[0], rel=0.3)


def test_vectors_outlive_a_restart_and_an_edit_that_keeps_the_text(serve, storage, model):
    with serve(**storage, embedder=model.url) as memory:
        stored = memory.store("vehicle lease")
        memory.wait_for_vectors()
    with serve(**storage, embedder=model.url) as memory:
        memory.UpdateMemory(memory={"id": stored.id, "type": "DECISION"})
        memory.wait_for_vectors()
        assert memory.find("rent car") == ["vehicle lease"]
    assert model.texts.count("vehicle lease") == 1


def test_a_vector_is_not_kept_for_a_text_that_changed_meanwhile(start, model):
    memory = start(embedder=model.url)
    memory.wait_for_vectors()
    model.open.clear()
    stored = memory.store("printer toner")
    eventually(lambda: "printer toner" in model.texts)
    memory.UpdateMemory(memory={"id": stored.id, "content": "vehicle lease"})
    model.open.set()
    memory.wait_for_vectors()
    assert memory.find("rent car") == ["vehicle lease"]


@pytest.mark.parametrize("working_at_first", [False, True])
def test_search_goes_by_words_while_the_embedder_is_down(start, model, working_at_first):
    model.status = 200 if working_at_first else 503
    memory = start(embedder=model.url)
    eventually(lambda: memory.GetEmbedder().state != Embedder.LOADING)
    model.status = 503
    memory.SearchMemories(query="x")
    memory.store("vehicle lease")
    found = memory.SearchMemories(query="lease")
    assert (len(found.results), found.pending_embeddings) == (1, 0)
    assert "HIVE_EMBEDDER" in memory.GetEmbedder().detail
    model.status = 200
    eventually(lambda: memory.find("rent car"))


def test_a_text_that_the_endpoint_refuses_holds_up_no_other(start, model):
    model.refused_word = "toner"
    memory = start(embedder=model.url)
    memory.store_all(*TEXTS)
    memory.wait_for_vectors()
    assert memory.find("rent car")[0] == "vehicle lease"
    assert memory.find("toner") == ["printer toner"]


@pytest.mark.integration
def test_two_replicas_read_each_others_writes_and_embed_each_text_once(serve, postgres, model):
    with postgres.database() as url:
        # Different keys, so that they don't share one embedder as two services in a process do.
        one, two = (
            serve(database_url=url, embedder=model.url, embedder_api_key=key) for key in "12"
        )
        with one as first, two as second:
            for number in range(20):
                writer, reader = (first, second) if number % 2 else (second, first)
                said = writer.say(*(f"item{number} part{part}" for part in range(20)))
                assert reader.recall(f"part3 item{number}")[0] == said[3].text
            first.wait_for_vectors()
            answers = [
                each.SearchMessages(room_id="room", query="part3") for each in (first, second)
            ]
    assert answers[0] == answers[1]
    embedded = Counter(text for text in model.texts if text.startswith("item"))
    assert (len(embedded), max(embedded.values())) == (400, 1)

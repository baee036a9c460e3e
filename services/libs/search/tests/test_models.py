"""Conversion and encoding, on a tiny BERT with random weights that the tests make."""

import asyncio
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from hive.memory.v1.memory_pb2 import Embedder, GetEmbedderRequest
from hivecorp_search.conversion import prepare
from hivecorp_search.embedder import State, open_embedder
from hivecorp_search.models import LocalModel
from hivecorp_search.settings import EARLIER_DEFAULT_MODEL, EmbedderSettings
from hivecorp_testing.checks import eventually
from hivecorp_testing.embeddings import EmbeddingServer
from hivecorp_testing.processes import Process, environment
from hivecorp_testing.stack import Stubs

WORDS = ["[UNK]", ".", "red", "fox", "hen"]
WIDTH = 32
LAYER = "encoder.layer.0."
LINEAR = ["attention.self.query", "attention.self.key", "attention.self.value"]
LINEAR += ["attention.output.dense", "intermediate.dense", "output.dense"]


def write_model(folder, seed=0, **config):
    shapes = {
        f"embeddings.{name}_embeddings.weight": (size, WIDTH)
        for name, size in (("word", len(WORDS)), ("position", 16), ("token_type", 2))
    }
    for name in LINEAR:
        shapes |= {f"{LAYER}{name}.weight": (WIDTH, WIDTH), f"{LAYER}{name}.bias": (WIDTH,)}
    for name in ("embeddings", f"{LAYER}attention.output", f"{LAYER}output"):
        shapes |= {f"{name}.LayerNorm.{part}": (WIDTH,) for part in ("weight", "bias")}
    chance = np.random.default_rng(seed)
    weights = {
        name: chance.normal(0, 0.25, shape).astype(np.float32) for name, shape in shapes.items()
    }
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    usual = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    usual |= {"num_hidden_layers": 1, "num_attention_heads": 1, "max_position_embeddings": 16}
    (folder / "config.json").write_text(json.dumps(usual | config))
    tokenizer = Tokenizer(models.WordPiece({word: number for number, word in enumerate(WORDS)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(folder / "tokenizer.json")
    return str(folder)


def plain_bert(weights, ids):
    def linear(x, name):
        return x @ weights[f"{LAYER}{name}.weight"].T + weights[f"{LAYER}{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, position, kind = (
        weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    x = norm(word[ids] + position[: len(ids)] + kind[0], "embeddings")
    query, key, value = (linear(x, name) for name in LINEAR[:3])
    odds = np.exp(query @ key.T / math.sqrt(WIDTH))
    x = norm(
        x + linear(odds / odds.sum(1, keepdims=True) @ value, LINEAR[3]), f"{LAYER}attention.output"
    )
    inner = linear(x, LINEAR[4])
    inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm(x + linear(inner, LINEAR[5]), f"{LAYER}output").mean(0)


def test_the_converted_model_computes_what_bert_does_whatever_else_is_in_the_batch(tmp_path):
    model = LocalModel("m", prepare(write_model(tmp_path / "m"), tmp_path / "cache", print))
    vectors = model.encode(["hen " * 100, "red fox", "fox hen hen red."], urgent=False)
    weights = load_file(tmp_path / "m/model.safetensors")
    for vector, ids in zip(vectors, [[4] * 16, [2, 3], [3, 4, 4, 2, 1]], strict=True):
        # int8 arithmetic is off by up to 0.1 here; leaving one weight out is off by 0.3.
        assert vector == pytest.approx(plain_bert(weights, ids), abs=0.15)


def test_xlm_r_counts_positions_from_after_its_padding_token(tmp_path):
    source = write_model(tmp_path / "m", model_type="xlm-roberta", pad_token_id=1)
    model = LocalModel("m", prepare(source, tmp_path / "cache", print))
    weights = load_file(tmp_path / "m/model.safetensors")
    positions = "embeddings.position_embeddings.weight"
    weights[positions] = weights[positions][2:]
    vectors = model.encode(["hen " * 100, "red fox"], urgent=False)
    for vector, ids in zip(vectors, [[4] * 14, [2, 3]], strict=True):
        assert vector == pytest.approx(plain_bert(weights, ids), abs=0.15)


def test_a_machine_with_no_network_keeps_the_earlier_default_model(tmp_path):
    converted = prepare(write_model(tmp_path / "m"), tmp_path / "cache", print)
    converted.rename(converted.with_name(EARLIER_DEFAULT_MODEL.replace("/", "--")))
    given = {"data_dir": tmp_path, "model_dir": tmp_path / "cache", "HF_HUB_OFFLINE": 1}
    with Process("hive-memory", **given) as process, Stubs(process.address) as hive:
        eventually(lambda: hive.memory.GetEmbedder(GetEmbedderRequest()).state != Embedder.LOADING)
        embedder = hive.memory.GetEmbedder(GetEmbedderRequest())
    assert (embedder.state, embedder.model) == (Embedder.READY, EARLIER_DEFAULT_MODEL)


def test_those_who_race_convert_once_and_new_weights_are_a_new_model(tmp_path):
    source, progress = write_model(tmp_path / "m"), []
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(
            pool.map(lambda _: prepare(source, tmp_path / "cache", progress.append), range(4))
        )
    assert progress.count("converting") == 1
    other = prepare(write_model(tmp_path / "m", seed=1), tmp_path / "cache", print)
    assert LocalModel("m", other).id != LocalModel("m", folder).id


def test_fetching_ahead_fails_clearly_for_a_model_that_can_not_run(tmp_path):
    source = write_model(tmp_path / "m", model_type="t5")
    command = [sys.executable, "-m", "hivecorp_search"]
    given = environment(embedder=source, model_dir=tmp_path / "cache")
    result = subprocess.run(command, env=given, capture_output=True, text=True)
    assert result.returncode == 1
    assert "only BERT models" in result.stderr


def test_services_share_one_embedder_and_a_query_passes_background_work():
    async def scenario(server):
        settings = EmbedderSettings(embedder=server.url)
        async with open_embedder(settings) as one, open_embedder(settings) as other:
            assert one is other
            await asyncio.to_thread(eventually, lambda: one.state is State.READY)
            server.held_word = "slow"
            server.open.clear()
            background = asyncio.ensure_future(one.passages(["slow"]))
            await asyncio.to_thread(eventually, lambda: "slow" in server.texts)
            assert await one.query("quick") is not None
            assert not background.done()
            server.open.set()
            await background

    with EmbeddingServer() as server:
        asyncio.run(scenario(server))

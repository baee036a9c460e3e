"""Fetching a BERT or XLM-R model and converting it, once, to int8 for CTranslate2."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

type Progress = Callable[[str], None]
"""Is told, in words, what is being done."""

MANIFEST = "hive.json"
_REQUIRED = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")
_LARGE_FILE_BYTES = 50e6


def prepare(model: str, models: Path, progress: Progress) -> Path:
    """Returns the folder of the converted model, which it makes under `models` the first time.

    `model` is a name on the Hugging Face Hub or a folder. Later calls need no network and no write.
    """
    source = Path(model).expanduser()
    if (source / MANIFEST).is_file():
        return source
    is_folder = source.is_dir()
    name = f"folder-{_fingerprint(source)}" if is_folder else _folder_name(model)
    target = models / name
    if (target / MANIFEST).is_file():
        return target

    models.mkdir(parents=True, exist_ok=True)
    progress("waiting for another process that is preparing it")
    with FileLock(models / f"{name}.lock"):
        if not (target / MANIFEST).is_file():
            # A download that was cut short resumes from here; only the rename publishes it.
            work = models / f"{name}.partial"
            if not is_folder:
                source = _download(model, work / "source", progress)
            progress("converting")
            _convert(source, work / "converted")
            shutil.rmtree(target, ignore_errors=True)
            (work / "converted").rename(target)
            shutil.rmtree(work)
    return target


def is_prepared(model: str, models: Path) -> bool:
    """Whether a model of the Hugging Face Hub can be loaded with no network."""
    return (models / _folder_name(model) / MANIFEST).is_file()


def _folder_name(model: str) -> str:
    return re.sub(r"[^\w.-]", "--", model)


def _download(model: str, folder: Path, progress: Progress) -> Path:
    # Slow to import, and needed only on the first run.
    from huggingface_hub import errors, hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[type-arg]
        """A progress bar that draws nothing, and reports each tenth of a large file."""

        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total and self.total > _LARGE_FILE_BYTES:
                percent = int(self.n / self.total * 10) * 10
                progress(f"downloading, {percent}% of {self.total / 1e6:.0f} MB")

    progress("downloading")
    for name in _REQUIRED + _OPTIONAL:
        try:
            hf_hub_download(model, name, local_dir=folder, tqdm_class=Reporter)
        except errors.RemoteEntryNotFoundError:
            if name in _REQUIRED:
                raise
    return folder


def _fingerprint(source: Path) -> str:
    """Tells models apart by content, so that vectors of two models never mix."""
    digest = hashlib.sha256()
    for name in _REQUIRED + _OPTIONAL:
        if name in _REQUIRED or (source / name).exists():
            with (source / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _convert(source: Path, target: Path) -> None:
    config = _read_json(source / "config.json")
    if config.get("model_type") not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
        raise ValueError(
            "only BERT models and XLM-R models run in the service; serve others behind an endpoint"
        )
    spec = _encoder_spec(config, source / "model.safetensors")
    # The encoder is given token ids, so its own vocabulary only has to have the right size.
    spec.register_vocabulary([str(number) for number in range(spec.get_vocabulary_size())])
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.validate()
    spec.optimize("int8")

    target.mkdir(parents=True, exist_ok=True)
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    max_tokens = _read_json(source / "sentence_bert_config.json").get("max_seq_length")
    pooling = _read_json(source / "1_Pooling/config.json")
    manifest = {
        "fingerprint": _fingerprint(source),
        "max_tokens": max_tokens or config["max_position_embeddings"] - _first_position(config),
        "first_token": bool(pooling.get("pooling_mode_cls_token")),
    }
    (target / MANIFEST).write_text(json.dumps(manifest))


def _encoder_spec(config: dict[str, Any], weights_file: Path) -> Any:
    """CTranslate2's description of the encoder, filled with the model's weights."""
    from ctranslate2 import specs

    weights = _read_weights(weights_file)

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma = weights[f"{name}.LayerNorm.weight"]
        spec.beta = weights[f"{name}.LayerNorm.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    # Every token is of the first type, so that type's vector can go into the positions.
    encoder.position_encodings.encodings = (
        weights["embeddings.position_embeddings.weight"][_first_position(config) :]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        prefix = f"encoder.layer.{number}"
        projections = (f"{prefix}.attention.self.{part}" for part in ("query", "key", "value"))
        linear(layer.self_attention.linear[0], *projections)
        linear(layer.self_attention.linear[1], f"{prefix}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{prefix}.attention.output")
        linear(layer.ffn.linear_0, f"{prefix}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{prefix}.output.dense")
        norm(layer.ffn.layer_norm, f"{prefix}.output")
    return specs.TransformerEncoderModelSpec(encoder)


def _first_position(config: dict[str, Any]) -> int:
    """XLM-R counts positions from after its padding token's id."""
    return int(config["pad_token_id"]) + 1 if config["model_type"] == "xlm-roberta" else 0


def _read_weights(path: Path) -> dict[str, NDArray[np.float32]]:
    import ml_dtypes  # noqa: F401 (it gives numpy the bfloat16 in which some models are saved)
    from safetensors.numpy import load_file

    return {
        re.sub(r"^(?:bert|roberta)\.", "", name): value.astype(np.float32, copy=False)
        for name, value in load_file(path).items()
    }


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}

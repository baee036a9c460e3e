# /// script
# dependencies = ["gguf==0.19.0", "huggingface-hub==2.8.0", "numpy==2.5.5", "safetensors==0.8.0"]
# ///
"""Usage: fetch.py FILE

Downloads SmolLM2-135M-Instruct and writes it as a GGUF file for llama.cpp. This spares the tests
llama.cpp's own converter, which needs PyTorch.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

type Config = dict[str, Any]


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        for name in FILES:
            hf_hub_download(MODEL, name, revision=REVISION, local_dir=folder)
        config = json.loads((folder / "config.json").read_text())

        converted = folder / "model.gguf"
        writer = gguf.GGUFWriter(converted, arch="llama")
        add_dimensions(writer, config)
        add_tokenizer(writer, folder)
        add_weights(writer, config, folder / "model.safetensors")
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        converted.replace(target)


def add_dimensions(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for special in tokenizer["added_tokens"]:
        types[special["id"]] = gguf.TokenType.CONTROL

    writer.add_tokenizer_model("gpt2")  # llama.cpp's name for byte-level BPE
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, config: Config, file: Path) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize(file.read_bytes()):
        # NumPy has no bfloat16, so gguf widens the bytes to float32.
        raw = np.frombuffer(tensor["data"], np.uint8)
        weights = gguf.dequantize(raw, gguf.GGMLQuantizationType.BF16).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave_halves(weights, head_size)
        if weights.ndim == 2:  # llama.cpp takes the vectors of its norms only as float32
            weights = weights.astype(np.float16)
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", weights)


def interleave_halves(weights: np.ndarray, head_size: int) -> np.ndarray:
    """Reorders each head's rows for llama.cpp's rotary embedding, which pairs neighbouring rows.

    The published weights pair each row in a head's first half with one in its second half.
    """
    half = head_size // 2
    order = [row for first in range(half) for row in (first, first + half)]
    heads = weights.reshape(-1, head_size, weights.shape[1])
    return heads[:, order].reshape(weights.shape)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Turns a SmolLM2 model's safetensors into the 8-bit GGUF file that llama.cpp loads."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

FILES = ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
_Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    if (config["model_type"], config["vocab_size"]) != ("llama", 49152):
        raise SystemExit(f"{folder} is not a SmolLM2 model. For any other, give a .gguf file.")
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in _tensors(folder / "model.safetensors"):
        weights = stored
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows, where Transformers pairs a head's two halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        theirs = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(theirs, weights)
        else:
            writer.add_tensor(theirs, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)


def _add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    writer.add_chat_template(settings["chat_template"])


def _tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor as float32. They are stored as bfloat16, which numpy has no type for."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    index = json.loads(data[8:start].tobytes())
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path} holds {entry['dtype']} weights. Give a .gguf file instead.")
        first, last = entry["data_offsets"]
        top_halves = np.asarray(data[start + first : start + last]).view(np.uint16)
        yield name, (top_halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])

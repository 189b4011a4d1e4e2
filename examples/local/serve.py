"""Serves a small model on loopback with llama.cpp, and prints its base URL once it is ready."""

import argparse
import hashlib
import os
import signal
from pathlib import Path

import convert
import huggingface_hub
import xllamacpp

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def gguf_of(model: str) -> Path:
    """The file to load for a .gguf file, a folder or a name on Hugging Face."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        try:
            path = Path(huggingface_hub.snapshot_download(model, allow_patterns=convert.FILES))
        except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
            problem = f"{model} is no file or folder, and cannot be downloaded: {error}"
            raise SystemExit(problem) from None
    if ready := sorted(path.glob("*.gguf")):
        return ready[0]
    if missing := [name for name in convert.FILES if not (path / name).is_file()]:
        raise SystemExit(f"{model} has no .gguf file, and no {missing[0]} to make one from.")
    weights = (path / "model.safetensors").resolve()
    key = hashlib.sha256(f"{weights} {weights.stat().st_mtime_ns}".encode()).hexdigest()[:16]
    target = huggingface_hub.cached_assets_path("holt") / f"{key}.gguf"
    if not target.exists():
        convert.convert(path, target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help=f"a name, folder or .gguf file; else {MODEL}")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--threads", type=int, default=max((os.cpu_count() or 1) // 2, 1))
    asked = parser.parse_args()
    params = xllamacpp.CommonParams()
    params.model.path = str(gguf_of(asked.model or MODEL))
    params.hostnames, params.port = ["127.0.0.1"], asked.port
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = asked.threads
    params.n_ctx, params.n_parallel, params.verbosity, params.offline = 4096, 1, 1, True
    params.cache_ram_mib = 1024
    server = xllamacpp.Server(params)
    print(f"{server.listening_address}/v1", flush=True)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pause()


if __name__ == "__main__":
    main()

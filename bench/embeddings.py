"""Real text and its embeddings: the comments of Go's standard library, under all-MiniLM-L6-v2."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 64


def comments() -> list[str]:
    """Each distinct block of comments, in random order."""
    root = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip(), "src")
    texts = (path.read_text(errors="replace") for path in root.rglob("*.go") if path.is_file())
    blocks = {block for text in texts for block in re.findall(r"(?m)(?:^\s*// .*\n)+", text)}
    found = sorted({" ".join(block.replace("//", " ").split()) for block in blocks})
    return [found[i] for i in np.random.default_rng(0).permutation(len(found))]


def embed(count: int) -> np.ndarray:
    """The first ten words of each comment keep this to a few minutes."""
    starts = dict.fromkeys(" ".join(text.split()[:10]) for text in comments() if text.count(" ") > 3)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = [[each for each in tokenizer.encode(text).ids if each][:32] for text in list(starts)[:count]]
    vectors, lengths = np.empty((len(tokens), 384), np.float32), np.array([len(each) for each in tokens])
    # Texts of one length need no padding.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, len(alike) // BATCH + 1):
            ids = np.array([tokens[row] for row in rows], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = model.run(None, inputs)[0].mean(axis=1)
    return vectors

"""Time training steps at full size in each precision, with and without torch.compile.

Usage: python benchmarks/gpu.py [--trial]

The weights and tokens are random, so nothing is downloaded. It needs a GPU. `--trial` only checks
that the script works, with tiny models on any device.
"""

import sys
from collections.abc import Callable
from itertools import product
from time import perf_counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import XLMRobertaConfig, XLMRobertaModel

from sociolect.codeswitch.data.history import FEATURES
from sociolect.codeswitch.stream.batches import Chunks
from sociolect.codeswitch.stream.network import StreamNetwork, stream_loss
from sociolect.codeswitch.window import lil
from sociolect.generation.routed.network import GPTConfig, RoutedGPT

TRIAL = "--trial" in sys.argv
WIDTH, LAYERS, HEADS, BATCH, STEPS = (32, 1, 2, 2, 2) if TRIAL else (768, 12, 12, 32, 20)
TOKENS, WARM_UP = 128, 3
PRECISIONS = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}

Case = tuple[nn.Module, Callable[[Any], Tensor]]  # a network, and its loss on one batch


def window() -> Case:
    """XLM-R base, with 20 phrases a window."""
    tokens, labels = torch.randint(3, 999, (BATCH, TOKENS)), torch.randint(2, (BATCH,))
    mask, phrases = tokens > 0, torch.rand(BATCH, 20, TOKENS) < 0.05
    network = lil.WindowNetwork(_encoder())
    return network, lambda run: lil.loss(run(tokens, mask, phrases), phrases, labels, 0.1)


def stream() -> Case:
    """XLM-R base, with two tokens a word."""
    tokens, words = torch.randint(3, 999, (BATCH, TOKENS)), torch.arange(BATCH * TOKENS // 2)
    features, nobody = torch.randn(len(words), FEATURES), torch.zeros(len(words), 2).long()
    chunks = Chunks(tokens, 2 * words + 1, words, features, torch.ones(0), nobody)
    truth = (words % 25 == 0, torch.ones(len(words)), torch.randint(3, (len(words), 3)))
    return StreamNetwork(_encoder()), lambda run: stream_loss(run(chunks), *truth, 1.0)


def generator() -> Case:
    """CDial-GPT's size, with a post and a reply of 64 tokens each."""
    post, reply = torch.randint(13_088, (2, BATCH, TOKENS // 2))
    style = torch.randint(4, (BATCH,))
    network = RoutedGPT(GPTConfig(13_088, 513, WIDTH, LAYERS, HEADS, pre_norm=False), styles=4)
    return network, lambda run: cross_entropy(
        run(reply[:, :-1], style, post).flatten(0, 1).float(), reply[:, 1:].flatten()
    )


def main() -> None:
    """Print each setting's speed and memory, as ratios to float32 without compiling."""
    if not (TRIAL or torch.cuda.is_available()):
        print("Skipped: it needs a GPU.")
        return
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU")
    for case in (window, stream, generator):
        plain = None
        for compiled, (name, precision) in product((False, True), PRECISIONS.items()):
            seconds, memory = _measure(case, device, precision, compiled)
            plain = plain or (seconds, memory)
            print(
                f"{case.__name__}, {name}{', compiled' * compiled}: {BATCH / seconds:.0f} examples "
                f"a second, {plain[0] / seconds:.2f} times the speed"
                + (f", {memory / plain[1]:.2f} times the memory" if memory else "")
            )


def _encoder() -> Any:
    config = XLMRobertaConfig(
        vocab_size=999 if TRIAL else 250_002,
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        intermediate_size=4 * WIDTH,
    )
    return XLMRobertaModel(config, add_pooling_layer=False)


def _measure(
    case: Callable[[], Case], device: str, precision: torch.dtype, compiled: bool
) -> tuple[float, int]:
    """The seconds that a step takes, and the peak of GPU memory."""
    torch.compiler.reset()
    torch.manual_seed(0)
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    with torch.device(device):
        network, loss_of = case()
    run = torch.compile(network) if compiled else network
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-5)
    scaler, ends = torch.GradScaler(device, enabled=precision == torch.float16), []
    for _ in range(WARM_UP + STEPS):
        with torch.autocast(device, precision, enabled=precision != torch.float32):
            loss = loss_of(run)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if not loss.isfinite():  # this waits for the GPU too
            raise ArithmeticError(f"{case.__name__}'s loss is {loss} in {precision}")
        ends.append(perf_counter())
    memory = torch.cuda.max_memory_allocated() if device == "cuda" else 0
    return (ends[-1] - ends[WARM_UP - 1]) / STEPS, memory


if __name__ == "__main__":
    main()

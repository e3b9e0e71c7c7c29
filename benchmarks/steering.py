"""Time four styles' replies from SmolLM2-135M, beside transformers' batched `generate`.

Both decode greedily at strength 0, from the same prompts, so their replies should be equal.

Usage: python benchmarks/steering.py
"""

import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
import torch

from sociolect.generation.history import earlier_pairs, earlier_turns
from sociolect.generation.reply_model import Example
from sociolect.generation.sampling import Decoding
from sociolect.generation.steered.responder import Blueprint, SteeredResponder
from sociolect.style.replies import TRAIN, VAL, Replies
from sociolect.style.settings import PairSettings

SWITCHBOARD = Path(os.environ.get("SOCIOLECT_DATA", "data"), "switchboard")
POSTS, STYLES = 12, 4
GREEDY = Decoding(strength=0, temperature=0, steering=1)


def main() -> None:
    """Answer some validation posts one at a time, as `generate` does, and then all at once."""
    corpus, speakers = (str(SWITCHBOARD / name) for name in ("utterances.csv.gz", "speakers.csv"))
    replies = Replies(PairSettings(corpus, speakers))
    design = Blueprint("HuggingFaceTB/SmolLM2-135M", None, True, STYLES, 0, True, 64, 48)
    model, train = SteeredResponder(design, "float32").eval(), replies.rows(TRAIN)
    styles = 2 * replies.speaker_value[train] + replies.listener_value[train]
    talks = replies.conversation[train].tolist()
    model.count(replies.text(train, "reply"), styles.tolist(), talks, 200, 2)

    rows = np.random.default_rng(0).choice(replies.rows(VAL), POSTS, replace=False)
    turns = zip(
        replies.text(rows, "post"),
        earlier_turns(replies, earlier_pairs(replies), rows, 2),
        strict=True,
    )
    examples = [Example(n, post, range(STYLES), earlier=own) for n, (post, own) in enumerate(turns)]

    def ours(batch: list[Example]) -> list[str]:
        return [answer.text for answer in model.answer(batch, GREEDY)]

    @torch.inference_mode()
    def library(batch: list[Example]) -> list[str]:
        prompts = [model.prompts.prompt(e.turns, 64)[0] for e in batch for _ in range(STYLES)]
        tokens, mask = model.network.padded(prompts, left=True)
        written = model.network.base.generate(
            tokens,
            attention_mask=mask.long(),
            do_sample=False,
            min_new_tokens=1,
            max_new_tokens=GREEDY.max_tokens,
            eos_token_id=sorted(model.prompts.ends),
            pad_token_id=0,
            suppress_tokens=(~model.allowed).nonzero()[:, 0].tolist(),
        )
        return [model.prompts.text(row) for row in written[:, tokens.shape[1] :].tolist()]

    ours(examples[:1])  # warms up
    for name, batches in (
        ("One post", [[one] for one in examples]),
        (f"{POSTS} posts", [examples]),
    ):
        (mine, seconds), (theirs, others) = (_timed(way, batches) for way in (ours, library))
        same = sum(one == other for one, other in zip(mine, theirs, strict=True))
        print(
            f"{name} at a time: {seconds:.1f} s against {others:.1f} s, or {others / seconds:.2f} "
            f"times as fast. {same} of {len(mine)} replies are equal."
        )


def _timed(
    way: Callable[[list[Example]], list[str]], batches: list[list[Example]]
) -> tuple[list[str], float]:
    start = perf_counter()
    return [text for batch in batches for text in way(batch)], perf_counter() - start


if __name__ == "__main__":
    main()

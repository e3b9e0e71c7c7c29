"""Time the steered generator's replies in four styles against transformers' batched `generate`.

Usage: python -m benchmarks.steering

Both decode SmolLM2-135M greedily at strength 0, from the same Switchboard prompts, so their replies
should be equal.
"""

from collections.abc import Callable, Sequence
from time import perf_counter

import numpy as np
import torch

from sociolect.corpora.downloads import data_folder
from sociolect.generation.history import earlier_turns, previous_pair_rows
from sociolect.generation.reply_model import Example
from sociolect.generation.sampling import Decoding
from sociolect.generation.steered.responder import SteeredConfig, SteeredResponder
from sociolect.style.replies import TRAIN, VAL, Replies
from sociolect.style.settings import PairSettings

N_POSTS = 12
N_STYLES = 4
N_EARLIER_TURNS = 2
MAX_POST_TOKENS = 64
SMOOTHING = 200
MIN_CONVERSATIONS_PER_TOKEN = 2
GREEDY = Decoding(strength=0, temperature=0, steering=1)

Answerer = Callable[[SteeredResponder, Sequence[Example]], list[str]]


def fit_responder(replies: Replies) -> SteeredResponder:
    """Load SmolLM2-135M with no adapters, and count each style's tokens in the training replies."""
    config = SteeredConfig(
        base="HuggingFaceTB/SmolLM2-135M",
        revision=None,
        chat=True,
        styles=N_STYLES,
        rank=0,
        has_plain=True,
        post_tokens=MAX_POST_TOKENS,
        reply_tokens=48,
    )
    model = SteeredResponder(config, "float32").eval()
    rows = replies.rows(TRAIN)
    texts = replies.text(rows, "reply")
    styles = (2 * replies.speaker_value[rows] + replies.listener_value[rows]).tolist()
    conversations = replies.conversation[rows].tolist()
    model.fit_token_counts(texts, styles, conversations, SMOOTHING, MIN_CONVERSATIONS_PER_TOKEN)
    return model


def draw_examples(replies: Replies) -> list[Example]:
    """Draw some validation posts with the turns before them, each to be answered in every style."""
    rows = np.random.default_rng(0).choice(replies.rows(VAL), N_POSTS, replace=False)
    posts = replies.text(rows, "post")
    histories = earlier_turns(replies, previous_pair_rows(replies), rows, N_EARLIER_TURNS)
    return [
        Example(number, post, range(N_STYLES), earlier=history)
        for number, (post, history) in enumerate(zip(posts, histories, strict=True))
    ]


def answer_with_sociolect(model: SteeredResponder, batch: Sequence[Example]) -> list[str]:
    """Answer each post in every style, with the steered generator's own decoding."""
    return [answer.text for answer in model.answer(batch, GREEDY)]


@torch.inference_mode()
def answer_with_transformers(model: SteeredResponder, batch: Sequence[Example]) -> list[str]:
    """Answer each post once for every style, with transformers' `generate` on the base model."""
    prompts = [
        model.prompts.prompt(example.turns, MAX_POST_TOKENS)[0]
        for example in batch
        for _ in range(N_STYLES)
    ]
    prompt_tokens, mask = model.network.pad_sequences(prompts, left=True)
    tokens = model.network.base.generate(
        prompt_tokens,
        attention_mask=mask.long(),
        do_sample=False,
        min_new_tokens=1,
        max_new_tokens=GREEDY.max_tokens,
        eos_token_id=sorted(model.prompts.end_tokens),
        pad_token_id=0,
        suppress_tokens=(~model.allowed).nonzero()[:, 0].tolist(),
    )
    reply_tokens = tokens[:, prompt_tokens.shape[1] :]
    return [model.prompts.decode_reply(reply) for reply in reply_tokens.tolist()]


def time_answers(
    answer: Answerer, model: SteeredResponder, batches: Sequence[Sequence[Example]]
) -> tuple[list[str], float]:
    """Answer some batches of posts, and return the replies and the seconds that they took."""
    start = perf_counter()
    texts = [text for batch in batches for text in answer(model, batch)]
    return texts, perf_counter() - start


def main() -> None:
    """Time the answers to some posts one at a time, as the `generate` command does, and at once."""
    folder = data_folder() / "switchboard"
    replies = Replies(PairSettings(str(folder / "utterances.csv.gz"), str(folder / "speakers.csv")))
    model = fit_responder(replies)
    examples = draw_examples(replies)

    answer_with_sociolect(model, examples[:1])  # to warm up
    batchings = {"One post": [[example] for example in examples], f"{N_POSTS} posts": [examples]}
    for name, batches in batchings.items():
        our_texts, our_seconds = time_answers(answer_with_sociolect, model, batches)
        their_texts, their_seconds = time_answers(answer_with_transformers, model, batches)
        n_equal = sum(ours == theirs for ours, theirs in zip(our_texts, their_texts, strict=True))
        print(
            f"{name} at a time: {our_seconds:.1f} s against {their_seconds:.1f} s, or "
            f"{their_seconds / our_seconds:.2f} times as fast. "
            f"{n_equal} of {len(our_texts)} replies are equal."
        )


if __name__ == "__main__":
    main()

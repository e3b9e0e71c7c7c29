"""Measure whether the prompted XLM-R collapses in its first training steps on Miami.

Usage: python -m benchmarks.collapse [--rate 5e-5] [--warm-up STEPS] [--authors] [--seed 0]
                                     [--train-embeddings] [--steps 300]

It trains list.yaml's network at a context of 1, and takes 4 seconds a step on one core. Every 20
steps it prints their loss and accuracy, and how far the mean states of twelve fixed inputs lie
from their centre. That distance falls to 0 when the encoder gives every input the same state.
"""

from argparse import ArgumentParser, Namespace
from itertools import islice
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from datamodules import SwitchWindows, WindowBatch
from lightning_modules import WindowPredictor
from sociolect.messages import quiet_libraries
from sociolect.prediction import lil
from sociolect.training.settings import TrainerSettings

STEPS_PER_REPORT = 20
N_PROBE_INPUTS = 12


def _mean_where(vectors: Tensor, mask: Tensor) -> Tensor:
    """Average each row's vectors over the positions that its mask selects."""
    return lil.masked_mean(vectors, mask[:, None])[:, 0]


def authors_loss(logits: lil.Logits, batch: WindowBatch) -> Tensor:
    """Return the paper's loss: one cross-entropy, of the logits plus a little of the LIL's."""
    is_phrase = batch.phrase_mask.any(dim=-1)
    in_prompt = torch.zeros_like(is_phrase)
    for row, phrases in enumerate(batch.phrases):
        has_attribute = [bool(phrase.attribute) for phrase in phrases]
        in_prompt[row, : len(phrases)] = torch.tensor(has_attribute)
    prompt_logits = _mean_where(logits.ablated, in_prompt)
    dialogue_logits = _mean_where(logits.ablated, is_phrase & ~in_prompt)
    return cross_entropy(logits.full + 0.01 * prompt_logits + 0.001 * dialogue_logits, batch.labels)


@torch.no_grad()
def distance_between_inputs(model: WindowPredictor, tokens: Tensor) -> float:
    """Return how far some padded inputs' mean states lie from their centre, without dropout."""
    mask = tokens != model.tokenizer.pad_token_id
    model.eval()
    states = model.network.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
    model.train()
    mean_states = _mean_where(states, mask)
    distances = (mean_states - mean_states.mean(dim=0)).norm(dim=1)
    return float(distances.mean())


def first_batches(data: SwitchWindows, model: WindowPredictor, n_steps: int) -> list[WindowBatch]:
    """Return the batches that a fit with the current seed would start with."""

    class WindowsWithTokenizer(SwitchWindows):
        """A data module that has the model's tokenizer, though no trainer joins the two."""

        tokenizer = model.tokenizer

    windows = WindowsWithTokenizer(
        corpus=data.source.corpus, split=data.split, prompt="list", context=1
    )
    windows.setup("fit")
    return list(islice(windows.train_dataloader(), n_steps))


def parse_options() -> Namespace:
    """Parse the command line's options."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=5e-5)
    parser.add_argument("--warm-up", type=int, default=0, help="steps; the rate is then constant")
    parser.add_argument("--authors", action="store_true", help="their loss, and eps=1e-6")
    parser.add_argument("--train-embeddings", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=300)
    return parser.parse_args()


@quiet_libraries()
def main() -> None:
    """Train the model, and print its loss, accuracy and distance between inputs as it goes."""
    options = parse_options()
    data = TrainerSettings("fit", ["configs/codeswitch/list.yaml"]).instantiate().data
    torch.manual_seed(options.seed)
    model = WindowPredictor(freeze_embeddings=not options.train_embeddings)
    model.configure_model()
    batches = first_batches(data, model, max(options.steps, N_PROBE_INPUTS))
    probe_rows = [batch.tokens[0][batch.mask[0]] for batch in batches[:N_PROBE_INPUTS]]
    probe = pad_sequence(probe_rows, batch_first=True, padding_value=model.tokenizer.pad_token_id)
    optimizer = torch.optim.AdamW(
        model.parameters(),
        lr=options.rate,
        eps=1e-6 if options.authors else 1e-8,
        weight_decay=1e-3,
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1.0, (step + 1) / max(options.warm_up, 1))
    )

    print(f"Step 0: distance {distance_between_inputs(model, probe):.3f}", flush=True)
    losses: list[float] = []
    accuracies: list[float] = []
    for step, batch in enumerate(batches, start=1):
        logits = model(batch)
        our_losses = lil.losses(logits, batch.phrase_mask, batch.labels)
        loss = authors_loss(logits, batch) if options.authors else our_losses.total(lil_weight=0.1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(our_losses.prediction.item())
        is_correct = logits.full.argmax(dim=1) == batch.labels
        accuracies.append(is_correct.float().mean().item())
        if step % STEPS_PER_REPORT == 0:
            print(
                f"Step {step}: loss {fmean(losses[-STEPS_PER_REPORT:]):.3f}, "
                f"accuracy {fmean(accuracies[-STEPS_PER_REPORT:]):.3f}, "
                f"distance {distance_between_inputs(model, probe):.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

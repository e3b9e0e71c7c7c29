"""Open a switch model's run, to score and explain a conversation outside a trainer."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch

from callbacks.checkpoints import read_checkpoint
from datamodules import SwitchStreams, SwitchWindows
from lightning_modules import StreamPredictor, WindowPredictor
from sociolect.codeswitch import lil
from sociolect.codeswitch.attributes import Attribute
from sociolect.codeswitch.batches import WindowEncoder
from sociolect.codeswitch.boundaries import Boundary
from sociolect.codeswitch.predictions import Prediction
from sociolect.codeswitch.removal import Removal, stream_removals, without
from sociolect.codeswitch.stream_batches import Chunks
from sociolect.codeswitch.streams import Chunk, spoken
from sociolect.codeswitch.windows import Window
from sociolect.corpora import Conversation
from sociolect.errors import SociolectError
from sociolect.inference.runs import Run

Item = TypeVar("Item")

_BATCH = 16


class Reasons(NamedTuple):
    """A boundary's probability, and from the top each phrase's text, speaker, attribute, score."""

    probability: float
    phrases: list[tuple[str, str, str | None, float]]


class StreamRun:
    """A stream model, whose probabilities are those of running speech."""

    def __init__(self, model: StreamPredictor, data: SwitchStreams) -> None:
        self.model = model
        self.data = data
        self.reader = data.reader(model.tokenizer)
        self.threshold = model.threshold("every")

    def probabilities(self, talk: Conversation, boundaries: Sequence[Boundary]) -> list[float]:
        """For some boundaries of a conversation."""
        last = max(boundary.utterance for boundary in boundaries)
        heard = [utterance for utterance in talk.utterances if utterance.number <= last]
        every = ((u.number, n + 1) for u in heard for n in range(len(u.words)))
        wanted, chunks, places = [boundary.place[1:] for boundary in boundaries], [], []
        asked = set(wanted)
        for chunk in self.data.stream(self.reader, talk.speakers).read(spoken(heard)):
            if not asked.isdisjoint(own := list(islice(every, chunk.scored))):
                chunks.append(chunk)
                places += own
        found = dict(zip(places, self._score(chunks), strict=True))
        return [found[place] for place in wanted]

    def removals(self, talk: Conversation, boundary: Boundary) -> list[Removal]:
        """Each phrase before a boundary, and the probability without it."""
        return self._removals(talk, [boundary])[0]

    def reasons(self, talk: Conversation, boundaries: Sequence[Boundary]) -> list[Reasons]:
        """For boundaries that follow one another. A phrase's score is the probability it adds."""
        found = []
        removals = self._removals(talk, boundaries)
        for probability, own in zip(self.probabilities(talk, boundaries), removals, strict=True):
            scored = [(r.text, r.speaker, r.attribute, probability - r.probability) for r in own]
            found.append(Reasons(probability, sorted(scored, key=lambda one: -abs(one[-1]))))
        return found

    def after(self, chunk: Chunk) -> float:
        """The probability after a chunk's last word."""
        return self._score([Chunk(chunk.words, scored=1)])[0]

    def _removals(self, talk: Conversation, boundaries: Sequence[Boundary]) -> list[list[Removal]]:
        stream = self.data.stream(self.reader, talk.speakers)
        return stream_removals(stream, talk, boundaries, self._score)

    @torch.inference_mode()
    def _score(self, chunks: Sequence[Chunk]) -> list[float]:
        batches = (Chunks.of(batch, self.reader) for batch in _batches(chunks))
        logits = (self.model.network(batch).switch for batch in batches)
        return [p for each in logits for p in self.model.probability(each, "every").tolist()]


class WindowRun:
    """A window model, whose probabilities are those of the protocol that it learnt from."""

    def __init__(self, model: WindowPredictor, data: SwitchWindows) -> None:
        self.model = model
        self.data = data
        self.threshold = model.tuned_thresholds.get(data.protocol, 0.5)

    def probabilities(self, talk: Conversation, boundaries: Sequence[Boundary]) -> list[float]:
        """For some boundaries of a conversation."""
        windows, encoder = self.data.windows(self.model.tokenizer, {talk.id: talk})
        return self._score([windows[boundary] for boundary in boundaries], encoder)

    @torch.inference_mode()
    def removals(self, talk: Conversation, boundary: Boundary) -> list[Removal]:
        """Each phrase of a boundary's window, the probability without it, and LIL's estimate."""
        windows, encoder = self.data.windows(self.model.tokenizer, {talk.id: talk})
        batch = encoder.collate([window := windows[boundary]])
        estimates = lil.relevance(*(logits.softmax(dim=-1) for logits in self.model(batch)))[0]
        phrases, text = batch.phrases[0], Prediction(window, 0, False, []).text
        probabilities = self._score([without(window, phrase) for phrase in phrases], encoder)
        return [
            Removal(text(p), probability, p.speaker, p.attribute, p.utterance, estimate)
            for p, probability, estimate in zip(
                phrases, probabilities, estimates.tolist(), strict=False
            )
        ]

    @torch.inference_mode()
    def reasons(self, talk: Conversation, boundaries: Sequence[Boundary]) -> list[Reasons]:
        """For some boundaries. A phrase's score is LIL's relevance."""
        windows, encoder = self.data.windows(self.model.tokenizer, {talk.id: talk})
        batches = (encoder.collate([windows[b] for b in batch]) for batch in _batches(boundaries))
        return [
            Reasons(
                one.probability, [(one.text(p), p.speaker, p.attribute, r) for p, r in one.phrases]
            )
            for batch in batches
            for one in self.model.evaluate(batch)["predictions"]
        ]

    @torch.inference_mode()
    def _score(self, windows: Sequence[Window], encoder: WindowEncoder) -> list[float]:
        order = sorted(range(len(windows)), key=lambda n: len(windows[n].dialogue.text))
        found = torch.empty(len(windows))
        for places in _batches(order):
            logits = self.model(encoder.collate([windows[place] for place in places])).full
            found[places] = logits.softmax(dim=-1)[:, 1]
        return found.tolist()


def open_switch_run(path: str | Path) -> StreamRun | WindowRun:
    """A run's best checkpoint, on the CPU. It needs no corpus."""
    run = Run.find(Path(path))
    checkpoint = read_checkpoint(run.best)
    if "SwitchStreams" in checkpoint:
        return StreamRun(*_restore(run, checkpoint, StreamPredictor, SwitchStreams))
    if "SwitchWindows" in checkpoint:
        return WindowRun(*_restore(run, checkpoint, WindowPredictor, SwitchWindows))
    raise SociolectError(f"{path} is not a switch model's run. Fit a configs/codeswitch recipe.")


def _restore(
    run: Run, checkpoint: dict[str, Any], model_class: Any, data_class: Any
) -> tuple[Any, Any]:
    settings = run.settings("data")
    wording = {name: Attribute(**words) for name, words in (settings["attributes"] or {}).items()}
    data = data_class(**settings | {"attributes": wording})
    data.load_state_dict(checkpoint[data_class.__name__])
    model = model_class(**checkpoint["hyper_parameters"])
    model.prepare(data, checkpoint)
    model.load_state_dict(checkpoint["state_dict"])
    return model.eval(), data


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))

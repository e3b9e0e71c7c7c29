"""What the DataModules of both switch models share: the corpus, its split, and the prompts."""

import logging
from collections.abc import Mapping
from typing import Any

from lightning import LightningDataModule

from sociolect.codeswitch.attributes import DEFAULTS, Attribute, Cuts, fit_attributes
from sociolect.codeswitch.boundaries import Boundary, boundaries, language_counts
from sociolect.codeswitch.prompts import Form, Prompter
from sociolect.codeswitch.sampling import PER_UTTERANCE
from sociolect.codeswitch.task import Protocol, SwitchTask
from sociolect.corpora import Conversation
from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.reading import digest_files, stream_corpus
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, check_at_least, tally
from sociolect.packaged import locate

log = logging.getLogger(__name__)

_PARTS = {"fit": ("train", "val"), "validate": ("val",), "test": ("test",)}


class SwitchData(LightningDataModule):
    """Reads a corpus, and finds the boundaries to learn from and to score.

    Args:
        corpus: A transcript, a folder of them, or a table with one word a row.
        speakers: A table of speaker attributes, with the columns conversation and speaker.
        columns: The tables' own names for columns, by ours, such as word: Token.
        encoding: That of the text files.
        languages: The two language tags. By default, the two most used.
        split: Conversation names under val and test; the rest train. By default 60:20:20.
        protocol: The paper's sample of boundaries, or every one.
        per_utterance: How many non-switches the sample draws from an utterance.
        val_points: A table of fixed validation boundaries, in place of the protocol's.
        test_points: The same for test.
        prompt: The prompt form. Null describes no speaker.
        attributes: Wording by attribute name, over the built-in wording of age and gender.
        leave_out: Attributes that prompts must not mention; order is one.
    """

    context: int | None

    def __init__(
        self,
        corpus: str,
        speakers: str | None = None,
        columns: dict[str, str] | None = None,
        encoding: str = UTF8,
        languages: list[str] | None = None,
        split: dict[str, list[str]] | None = None,
        protocol: Protocol = "sampled",
        per_utterance: int = PER_UTTERANCE,
        val_points: str | None = None,
        test_points: str | None = None,
        prompt: Form | None = None,
        attributes: dict[str, Attribute] | None = None,
        leave_out: list[str] | None = None,
    ) -> None:
        super().__init__()
        check_at_least("data.per_utterance", per_utterance, 1)
        self.corpus = corpus
        self.speakers = speakers
        self.columns = columns
        self.encoding = encoding
        self.languages = languages
        self.split = split
        self.protocol = protocol
        self.per_utterance = per_utterance
        self.points = {"val": val_points, "test": test_points}
        self.prompt = prompt
        self.wording = DEFAULTS | {column_name(n): a for n, a in (attributes or {}).items()}
        self.leave_out = [column_name(name) for name in leave_out or []]

        self.conversations: Mapping[str, Conversation] = {}
        self.examples: dict[str, list[Boundary]] = {}
        # What training fixes, and a checkpoint restores.
        self.cuts: Cuts = {}
        self.trained_on: list[str] = []
        self._stage = ""

    def setup(self, stage: str) -> None:
        """Read the corpus, and find the boundaries that this stage needs."""
        if stage == self._stage:
            return
        reading, partial = Reading(self.columns, self.encoding), stage == "predict"
        self.conversations = read_conversations(self.corpus, self.speakers, reading, partial)
        if stage != "predict":
            self._set_up_task(stage)
        self._stage = stage

    def _set_up_task(self, stage: str) -> None:
        task = SwitchTask(self.conversations, self.languages, self.split, self.per_utterance)
        self.task = task
        sizes = ", ".join(f"{len(names)} {part}" for part, names in task.split.items())
        log.info("Switches between %s. Conversations: %s.", " and ".join(task.languages), sizes)
        for part in _PARTS[stage]:
            if part == "train":
                self.examples[part] = task.every(part)
            else:
                points = locate(name) if (name := self.points[part]) else None
                self.examples[part] = task.evaluation(part, self.protocol, points)
        self.languages = task.languages
        if stage == "fit":
            self.trained_on = task.split["train"]
            if self.prompt:
                self.cuts = fit_attributes(
                    self.wording,
                    self.leave_out,
                    [s for n in self.trained_on for s in self.conversations[n].speakers.values()],
                    [s for c in self.conversations.values() for s in c.speakers.values()],
                )

    def state_dict(self) -> dict[str, Any]:
        """What evaluation and prediction need to know of training."""
        names = ("languages", "context", "prompt", "cuts", "trained_on")
        return {name: getattr(self, name) for name in names}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Describe speakers as training did, whatever the corpus is now."""
        for name in ("context", "prompt"):
            if (now := getattr(self, name)) != state_dict[name]:
                log.warning(f"data.{name} is {now}, but training used {state_dict[name]}.")
        self.languages = self.languages or state_dict["languages"]
        self.cuts = {n: cuts for n, cuts in state_dict["cuts"].items() if n not in self.leave_out}
        self.trained_on = state_dict["trained_on"]

    @property
    def fingerprint(self) -> str:
        """Of the corpus's and the speaker table's content."""
        return digest_files(self.corpus, self.speakers)

    @property
    def prompter(self) -> Prompter | None:
        """Words the speakers' attributes."""
        return Prompter(self.prompt, self.wording, self.cuts) if self.prompt else None

    def _all_boundaries(self) -> list[Boundary]:
        """Those of the corpus; unlabelled in a conversation with only one kind of tag."""
        examples = []
        for conversation in self.conversations.values():
            found = boundaries(conversation, self.languages or ())
            tagged = len(language_counts([conversation])) > 1
            examples += found if tagged else [b._replace(switch=None) for b in found]
        return examples

    def _held_out(self, part: str) -> list[Boundary]:
        examples = self.examples[part]
        if seen := {b.conversation for b in examples}.intersection(self.trained_on):
            raise SociolectError(
                f'data.split puts "{min(seen)}" in {part}, but the checkpoint was trained on it.\n'
                "Use the run's own config.yaml, or score the conversation with predict."
            )
        return examples


def read_conversations(
    corpus: str, speakers: str | None, reading: Reading, partial: bool
) -> Mapping[str, Conversation]:
    """Say what was skipped. If `partial`, the speaker table may cover other conversations too."""
    found = {talk.id: talk for talk in stream_corpus(corpus, speakers, reading, partial)}
    if skipped := +reading.skipped:
        log.info("Reading %s skipped: %s.", corpus, tally(skipped))
    return dict(sorted(found.items()))

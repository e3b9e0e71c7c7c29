"""Windows of dialogue for the utterances or words that have a label."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from random import Random
from typing import Any, Literal

from transformers import PreTrainedTokenizerBase

from datamodules.batches import EvaluationBatches, TrainingBatches
from datamodules.prompted_data import STAGE_PARTS
from datamodules.sharded import scored_part
from datamodules.window_data import WindowData
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.codes import token_sheet_columns
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.reading import find, read_written_and_spoken
from sociolect.corpora.tables import column_name
from sociolect.corpora.talk import Talk
from sociolect.errors import SociolectError, check_at_least, counted
from sociolect.formats import IN_A_CHECKPOINT, PROMPTED_STATE
from sociolect.labels.items import (
    Classes,
    Item,
    Labels,
    as_written,
    refuse_a_persons_label,
    with_wordless,
)
from sociolect.labels.split import SplitSettings, TrainedModel, role
from sociolect.labels.task import LabelTask
from sociolect.labels.windows import ItemWindows, TextPairEncoder, with_some_untold
from sociolect.prediction.prompts import ORDER
from sociolect.prediction.windows import WindowEncoder, fair_sample
from sociolect.results.evidence import About
from sociolect.splits.record import TrainingCorpusRecord
from sociolect.variables.tokens import VARIANT

log = logging.getLogger(__name__)

_MOST_WHILE_FITTING = 5000  # validation items; so many tell one checkpoint from another


class LabelWindows(WindowData):
    """One window of dialogue for each utterance or word that has a label.

    Args:
        label: An annotation of the corpus, or a column of `codes`. The model reads an utterance
            with its context, and for a word, only what came before it.
        variants: Words to choose between, as for `variable`, if the label is `variant`.
        min_count: Classes with fewer labels than this are pooled into one.
        hold_out: Whether the parts and the folds are of whole people, where the corpus allows,
            or of whole conversations.
        context_words: The most words that a window holds of each earlier utterance.
    """

    examples: dict[str, list[Item]]

    def __init__(
        self,
        *,
        label: str,
        variants: list[str] | None = None,
        min_count: int = 10,
        hold_out: Literal["people", "conversations"] = "people",
        context_words: int = 12,
        **windows: Any,
    ) -> None:
        super().__init__(**windows)
        check_at_least("data.min_count", min_count, 1)
        check_at_least("data.context_words", context_words, 1)
        self.label = column_name(label)
        if variants and self.label != VARIANT:
            raise SociolectError(
                f'data.variants go with the label "{VARIANT}". For "{label}", set them to null.'
            )
        self.variants = variants
        self.min_count = min_count
        self.hold_out = hold_out
        self.context_words = context_words
        self.examples = {}
        self.classes: Classes | None = None
        self.as_text_pair = True  # as a sequence classifier reads; a checkpoint may say otherwise
        self._doubts: list[str] = []

    def setup(self, stage: str) -> None:
        """Read the corpus, and find the items that this stage needs."""
        if stage == self._stage:
            return
        source, predicting = self.source, stage == "predict"
        written, spoken = read_written_and_spoken(
            source.corpus, source.speakers, source.afresh(), predicting
        )
        self._doubts = Doubts(spoken.values()).of_words()
        if predicting:
            self.conversations, self.examples["predict"] = self.to_predict(written, spoken)
        else:
            self._set_up_task(stage, written, spoken)
        self._stage = stage

    def to_predict(
        self, written: Mapping[str, Conversation], spoken: Mapping[str, Conversation]
    ) -> tuple[Mapping[str, Conversation], list[Item]]:
        """Some new talk as the model reads it, and all of its items."""
        if not (classes := self.classes):
            raise SociolectError("predict needs a trained model, whose checkpoint has the classes.")
        if not classes.of_words:
            spoken = with_wordless(spoken, written)
        talks = self.for_prompts(spoken if classes.of_words else as_written(spoken, written))
        self.check_new_talk(talks)
        labels = Labels.to_predict(Talk(spoken.values()), classes, self.variants)
        if labels.values.empty:
            raise SociolectError("this talk has none of the words that the model labels.")
        return talks, labels.items(classes, talks)

    def _set_up_task(
        self, stage: str, written: Mapping[str, Conversation], spoken: Mapping[str, Conversation]
    ) -> None:
        labels = self._labels(spoken)
        # A model that reads no text pair was trained without the wordless utterances.
        if self.as_text_pair and not labels.of_words and _size(spoken) < _size(written):
            spoken = with_wordless(spoken, written)
            labels = self._labels(spoken)
        labels = self._by_people(labels, spoken)
        if not (self._restored and self.classes):
            self._choose_attributes(spoken)
            self.classes = labels.classes(self.min_count)
        talks = self.for_prompts(spoken if labels.of_words else as_written(spoken, written))
        items = labels.items(self.classes, talks)
        self.conversations = talks
        record = self._record if self._restored else self._earlier_record
        settings = SplitSettings(
            lists=self._split_for(talks),
            lists_are_inherited=self.split_is_inherited,
            fold=self.fold,
            hold_out_people=self.hold_out == "people",
        )
        model = None
        if record:
            is_only_scored = self._restored and stage != "fit"
            model = TrainedModel(
                record,
                fold=self._learnt_fold,
                scored_part=scored_part(stage) if is_only_scored else None,
            )
        task = LabelTask(talks, items, self.classes, settings, model)
        self.task = task
        self.examples = {part: task.part(part) for part in STAGE_PARTS[stage]}
        if stage == "fit":
            task.part("test")  # find out now, and not after hours of training, that it has none
            self._record = task.record(record or TrainingCorpusRecord())
            self._overlap_warnings += task.overlap_warnings
            self._fit_prompts()
            self.cuts.pop(ORDER, None)  # whoever says the item is always described first
            if self.prompt and not (self.cuts or self.leave_out or self._restored):
                raise SociolectError(
                    f"data.prompt is {self.prompt}, but the corpus has no attribute of a person to "
                    "put in a prompt. Add some with data.speakers, or set data.prompt to null. To "
                    "prompt with the speakers' names, give "
                    "--data.attributes='{speaker: {role: noun}}'."
                )
            refuse_a_persons_label(self.label, items, talks, self.cuts)
        sizes = ", ".join(f"{len(task.rows(part)):,} {part}" for part in ("train", "val", "test"))
        classes = len(self.classes.names)
        log.info(f"{classes:,} classes of {self.label}. Labels, divided {task.divided}: {sizes}.")

    def _labels(self, spoken: Mapping[str, Conversation]) -> Labels:
        codes = self.source.codes
        sheet = token_sheet_columns(find(str(codes)), self.source.afresh()) if codes else []
        return Labels.find(Talk(spoken.values()), self.label, self.variants, sheet)

    def _by_people(self, labels: Labels, spoken: Mapping[str, Conversation]) -> Labels:
        """Leave out the labels that a model gave, unless there are no others."""
        if len(labels.by_model) == len(labels.values):
            self._doubts += Doubts(spoken.values()).of_labels()
            return labels
        if labels.by_model:
            self._doubts.append(
                f"{counted(len(labels.by_model), 'label')} of {self.label} were model-labelled, so "
                "they are neither learnt from nor scored."
            )
        return labels.by_people()

    def _training_speakers(self) -> list[Speaker]:
        roles = dict.fromkeys((one.conversation, one.speaker) for one in self.task.any_in("train"))
        return [self.conversations[name].speakers[code] for name, code in roles]

    def _encoder(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> WindowEncoder:
        return (TextPairEncoder if self.as_text_pair else WindowEncoder)(tokenizer, max_tokens)

    def _cutter(self, conversations: Mapping[str, Conversation], max_words: int) -> ItemWindows:
        return ItemWindows(
            conversations,
            self.context,
            self.prompter,
            max_words,
            self.context_words,
            self.as_text_pair,
        )

    def train_dataloader(self) -> TrainingBatches[Item]:
        """Every training item. A fifth of the prompts lack one attribute."""

        def draw(seed: int, epoch: int) -> list[Item]:
            random = Random(f"untold {seed} {epoch}")
            return with_some_untold(self.examples["train"], list(self.cuts), random)

        return self._training_loader(draw)

    def val_dataloader(self) -> EvaluationBatches[Item]:
        """The validation items; while fitting, up to 5,000 of them."""
        items = self.examples["val"]
        return self._loader(
            fair_sample(items, _MOST_WHILE_FITTING) if self._stage == "fit" else items
        )

    def predict_dataloader(self) -> EvaluationBatches[Item]:
        """Every utterance, or every word of the kind that had labels."""
        return self._loader(self.examples["predict"])

    def state_dict(self) -> dict[str, Any]:
        """The state that evaluation and prediction need from training."""
        classes = self.classes and asdict(self.classes)
        return super().state_dict() | {"classes": classes, "as_text_pair": self.as_text_pair}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Write the windows as the source model read them."""
        self.as_text_pair = PROMPTED_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)["as_text_pair"]
        super().start_from(state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take training's classes too."""
        state_dict = PROMPTED_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        self.classes = Classes(**state_dict["classes"])
        self.as_text_pair = state_dict["as_text_pair"]
        super().load_state_dict(state_dict)

    @property
    def fingerprint(self) -> str:
        """A digest of the content of the corpus, its tables and its codes."""
        return self.source.digest(with_codes=True)

    def warnings(self, stage: str) -> list[str]:
        """Says if the labels are in doubt, or if too few people or conversations are scored."""
        if stage == "predict":
            return self._doubts
        return self._doubts + self._warnings_of_training() + self.task.warnings(scored_part(stage))

    def support(self, stage: str) -> dict[str, int]:
        """How many speakers and conversations a stage scores."""
        return self.task.evidence.support(self.task.rows(scored_part(stage)))

    def about(self, stage: str) -> About:
        """The corpus, its classes and its split."""
        return self.task.about(self.source.corpus, scored_part(stage))

    def split_table(self) -> Mapping[str, list[str]]:
        """The part of each speaker of each conversation."""
        rows = [
            (name, code, talk.person(code), self.task.parts[own])
            for name, talk in self.conversations.items()
            for code in talk.speakers
            if (own := role(name, code)) in self.task.parts
        ]
        columns = ("conversation", "speaker", "person", "part")
        return dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))


def _size(conversations: Mapping[str, Conversation]) -> int:
    return sum(len(conversation.utterances) for conversation in conversations.values())

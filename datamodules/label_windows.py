"""The DataModule of the label model: a window of dialogue for each labelled utterance or word."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from random import Random
from typing import Any, Literal

from datamodules.batches import EvaluationBatches, TrainingBatches
from datamodules.prompted_data import STAGE_PARTS
from datamodules.sharded import scored_split_name
from datamodules.window_data import WindowData
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.codes import token_sheet_columns
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.reading import read_with_and_without_punctuation, resolve_source_path
from sociolect.corpora.tables import column_name
from sociolect.corpora.word_table import WordTable
from sociolect.errors import SociolectError, check_at_least, format_count
from sociolect.formats import IN_A_CHECKPOINT, PROMPTED_STATE
from sociolect.labels.items import (
    Classes,
    Item,
    Labels,
    check_label_is_not_an_attribute,
    with_punctuation_only_utterances,
    with_written_punctuation,
)
from sociolect.labels.split import SplitSettings, TrainedModel, role_name
from sociolect.labels.task import LabelTask
from sociolect.labels.windows import ItemWindows, TextPairEncoder, with_attributes_omitted
from sociolect.prediction.prompts import ORDER
from sociolect.prediction.windows import WindowEncoder, deterministic_sample
from sociolect.results.evidence import DataDescription
from sociolect.splits.record import TrainingCorpusRecord
from sociolect.variables.tokens import VARIANT

log = logging.getLogger(__name__)

_MAX_VAL_ITEMS_IN_FIT = 5000  # enough to tell one checkpoint from another


class LabelWindows(WindowData):
    """Loads each labelled utterance or word with the dialogue before it, to train a classifier.

    Args:
        label: What to predict: an annotation of the corpus, or a column of `codes`, the user's
            table of annotations. For an utterance's label, the model reads the utterance and its
            context. For a word's label, it reads only what came before the word.
        variants: With `label: variant`, the words whose choice is predicted, as for the
            `variable` command.
        min_count: Classes with fewer examples than this are merged into one class.
        hold_out: What the split or the folds keep whole: people, where the corpus allows it, or
            conversations.
        context_words: The most words that the model reads of each earlier utterance.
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
        **window_options: Any,
    ) -> None:
        super().__init__(**window_options)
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
        # A window is a pair of texts, as a sequence classifier expects, unless a checkpoint's
        # model was trained on single texts.
        self.as_text_pair = True
        self._corpus_warnings: list[str] = []

    def setup(self, stage: str) -> None:
        """Read the corpus, and find the utterances or words that this Lightning stage needs."""
        if stage == self._stage:
            return
        is_predicting = stage == "predict"
        punctuated, unpunctuated = read_with_and_without_punctuation(
            self.source.corpus, self.source.speakers, self.source.afresh(), is_predicting
        )
        self._corpus_warnings = CorpusWarnings(unpunctuated.values()).word_warnings()
        if is_predicting:
            self.conversations, self.examples["predict"] = self.prediction_inputs(
                punctuated, unpunctuated
            )
        else:
            self._set_up_task(stage, punctuated, unpunctuated)
        self._stage = stage

    def prediction_inputs(
        self, punctuated: Mapping[str, Conversation], unpunctuated: Mapping[str, Conversation]
    ) -> tuple[Mapping[str, Conversation], list[Item]]:
        """Prepare a corpus for prediction, and return its conversations and the items to label.

        An item is an utterance or a word. The two arguments are the same conversations, with and
        without punctuation. Those returned have only the speaker attributes that the model may
        read, and have punctuation only if the labels are of utterances.
        """
        classes = self.classes
        if not classes:
            raise SociolectError("predict needs a trained model, whose checkpoint has the classes.")
        if classes.of_words:
            conversations = self.with_allowed_attributes(unpunctuated)
        else:
            unpunctuated = with_punctuation_only_utterances(unpunctuated, punctuated)
            conversations = self.with_allowed_attributes(
                with_written_punctuation(unpunctuated, punctuated)
            )
        self.check_new_corpus(conversations)
        labels = Labels.for_prediction(WordTable(unpunctuated.values()), classes, self.variants)
        if labels.values.empty:
            raise SociolectError("this corpus has none of the words that the model labels.")
        return conversations, labels.build_items(classes, conversations)

    def _set_up_task(
        self,
        stage: str,
        punctuated: Mapping[str, Conversation],
        unpunctuated: Mapping[str, Conversation],
    ) -> None:
        """Find the labelled utterances or words, and divide them into train, val and test.

        The result is kept as `task`, and the splits that the Lightning `stage` needs as `examples`.
        `punctuated` and `unpunctuated` are the same conversations, with and without punctuation.
        """
        labels = self._find_labels(unpunctuated)
        has_wordless_utterances = _count_utterances(unpunctuated) < _count_utterances(punctuated)
        # A model that reads no text pair was trained without the wordless utterances.
        if has_wordless_utterances and self.as_text_pair and not labels.of_words:
            unpunctuated = with_punctuation_only_utterances(unpunctuated, punctuated)
            labels = self._find_labels(unpunctuated)
        labels = self._prefer_human_labels(labels, unpunctuated)

        if not self._is_restored or not self.classes:
            self._choose_allowed_values(unpunctuated)
            self.classes = labels.build_classes(self.min_count)
        if labels.of_words:
            self.conversations = self.with_allowed_attributes(unpunctuated)
        else:
            self.conversations = self.with_allowed_attributes(
                with_written_punctuation(unpunctuated, punctuated)
            )
        items = labels.build_items(self.classes, self.conversations)

        record = self._training_record if self._is_restored else self._source_model_record
        self.task = self._split_items(stage, items, self.classes, record)
        self.examples = {part: self.task.required_items_in(part) for part in STAGE_PARTS[stage]}
        if stage == "fit":
            self._set_up_training(items, record)

        sizes = [f"{len(self.task.rows(part)):,} {part}" for part in ("train", "val", "test")]
        log.info(
            f"{len(self.classes.names):,} classes of {self.label}. "
            f"Labels, divided {self.task.split_method}: {', '.join(sizes)}."
        )

    def _split_items(
        self, stage: str, items: list[Item], classes: Classes, record: TrainingCorpusRecord | None
    ) -> LabelTask:
        """Assign labelled utterances or words to train, val and test, in a returned `LabelTask`.

        `record` identifies the training data of the checkpoint that is being restored or
        fine-tuned, if there is one.
        """
        settings = SplitSettings(
            lists=self._usable_split_lists(self.conversations),
            lists_are_inherited=self.split_is_inherited,
            fold=self.fold,
            hold_out_people=self.hold_out == "people",
        )
        model = None
        if record:
            is_only_scored = self._is_restored and stage != "fit"
            model = TrainedModel(
                record,
                fold=self._training_fold,
                scored_part=scored_split_name(stage) if is_only_scored else None,
            )
        return LabelTask(self.conversations, items, classes, settings, model)

    def _set_up_training(self, items: list[Item], record: TrainingCorpusRecord | None) -> None:
        """Record which data is trained on, and choose the speaker attributes that prompts mention.

        It raises if the test split is empty, if a prompt would have no attribute to mention, or if
        the label is really a speaker attribute: constant for each person, and not determined by the
        prompt.
        """
        # An empty test part raises now, and not after hours of training.
        self.task.required_items_in("test")
        self._training_record = self.task.build_training_record(record or TrainingCorpusRecord())
        self._overlap_warnings += self.task.overlap_warnings
        self._choose_prompt_attributes()
        self.cuts.pop(ORDER, None)  # the item's speaker is always described first
        if self.prompt and not self.cuts and not self.leave_out and not self._is_restored:
            raise SociolectError(
                f"data.prompt is {self.prompt}, but the corpus has no attribute of a person to "
                "put in a prompt. Add some with data.speakers, or set data.prompt to null. To "
                "prompt with the speakers' names, give "
                "--data.attributes='{speaker: {role: noun}}'."
            )
        check_label_is_not_an_attribute(self.label, items, self.conversations, self.cuts)

    def _find_labels(self, conversations: Mapping[str, Conversation]) -> Labels:
        """Return the values of `data.label`, from the corpus or the annotations in `data.codes`."""
        word_level_columns: list[str] = []
        if self.source.codes:
            codes_path = resolve_source_path(str(self.source.codes))
            word_level_columns = token_sheet_columns(codes_path, self.source.afresh())
        word_table = WordTable(conversations.values())
        return Labels.find(word_table, self.label, self.variants, word_level_columns)

    def _prefer_human_labels(
        self, labels: Labels, conversations: Mapping[str, Conversation]
    ) -> Labels:
        """Return only the labels that people gave, or all the labels if a model gave every one.

        A warning is recorded whenever any label is model-labelled.
        """
        if len(labels.model_labelled_rows) == len(labels.values):
            self._corpus_warnings += CorpusWarnings(conversations.values()).label_warnings()
            return labels
        if labels.model_labelled_rows:
            self._corpus_warnings.append(
                f"{format_count(len(labels.model_labelled_rows), 'label')} of {self.label} were "
                "model-labelled, so they are neither learnt from nor scored."
            )
        return labels.without_model_labels()

    def _training_speakers(self) -> list[Speaker]:
        speakers = {}
        for item in self.task.items_in("train"):
            conversation = self.conversations[item.conversation]
            speakers[item.conversation, item.speaker] = conversation.speakers[item.speaker]
        return list(speakers.values())

    def _encoder_class(self) -> type[WindowEncoder]:
        return TextPairEncoder if self.as_text_pair else WindowEncoder

    def _make_windows(
        self, conversations: Mapping[str, Conversation], max_words: int
    ) -> ItemWindows:
        return ItemWindows(
            conversations,
            self.context,
            self.prompter,
            max_words,
            self.context_words,
            self.as_text_pair,
        )

    def train_dataloader(self) -> TrainingBatches[Item]:
        """Return batches of every labelled utterance or word in the training split.

        A random fifth of the prompts, which describe the speakers, omit one speaker attribute.
        """

        def draw(seed: int, epoch: int) -> list[Item]:
            random = Random(f"untold {seed} {epoch}")
            return with_attributes_omitted(self.examples["train"], list(self.cuts), random)

        return self._training_loader(draw)

    def val_dataloader(self) -> EvaluationBatches[Item]:
        """Return batches of the validation utterances or words: at most 5,000 during a fit."""
        items = self.examples["val"]
        if self._stage == "fit":
            items = deterministic_sample(items, _MAX_VAL_ITEMS_IN_FIT)
        return self._evaluation_loader(items)

    def predict_dataloader(self) -> EvaluationBatches[Item]:
        """Return batches of all utterances to label or, for a word-level label, all eligible words.

        A word is eligible if it is of the kind that had labels in training.
        """
        return self._evaluation_loader(self.examples["predict"])

    def state_dict(self) -> dict[str, Any]:
        """Return the state to checkpoint, adding the classes and whether inputs are text pairs."""
        classes = asdict(self.classes) if self.classes else None
        return super().state_dict() | {"classes": classes, "as_text_pair": self.as_text_pair}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Prepare to fine-tune another model, given the DataModule state in its checkpoint.

        Inputs keep that model's format (a text pair or a single text), and none of its training
        data is held out for validation or test.
        """
        self.as_text_pair = PROMPTED_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)["as_text_pair"]
        super().start_from(state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore a checkpoint's label classes, input format, data split and speaker prompts."""
        state = PROMPTED_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        self.classes = Classes(**state["classes"])
        self.as_text_pair = state["as_text_pair"]
        super().load_state_dict(state)

    @property
    def fingerprint(self) -> str:
        """Return a digest of the corpus's content, its metadata tables and its annotation table."""
        return self.source.digest(with_codes=True)

    def warnings(self, stage: str) -> list[str]:
        """Return warnings about doubtful labels, and about too few people or conversations."""
        if stage == "predict":
            return self._corpus_warnings
        split_warnings = self.task.warnings(scored_split_name(stage))
        return self._corpus_warnings + self._stored_overlap_warnings() + split_warnings

    def support(self, stage: str) -> dict[str, int]:
        """Count the distinct speakers and conversations in the validation or the test examples."""
        return self.task.row_sources.support(self.task.rows(scored_split_name(stage)))

    def about(self, stage: str) -> DataDescription:
        """Return a report's description of the corpus, the label's classes and the data split.

        `stage`, `validate` or `test`, says whether the validation or the test examples were scored.
        """
        return self.task.describe_data(self.source.corpus, scored_split_name(stage))

    def split_table(self) -> Mapping[str, list[str]]:
        """Return the columns of `split.csv`, which has a row for each speaker in each conversation.

        They are `conversation`, `speaker`, `person` (the speaker's identity across conversations)
        and `part` (train, val or test).
        """
        table: dict[str, list[str]] = {"conversation": [], "speaker": [], "person": [], "part": []}
        for conversation_id, conversation in self.conversations.items():
            for speaker in conversation.speakers:
                part = self.task.parts.get(role_name(conversation_id, speaker))
                if part is None:
                    continue
                table["conversation"].append(conversation_id)
                table["speaker"].append(speaker)
                table["person"].append(conversation.person(speaker))
                table["part"].append(part)
        return table


def _count_utterances(conversations: Mapping[str, Conversation]) -> int:
    return sum(len(conversation.utterances) for conversation in conversations.values())

"""The base class of the switch models' DataModules, which finds a corpus's word boundaries."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from datamodules.prompted_data import STAGE_PARTS, PromptedData
from datamodules.sharded import scored_split_name
from sociolect.codeswitch.data.boundaries import Boundary, boundaries_to_predict
from sociolect.codeswitch.data.languages import check_languages
from sociolect.codeswitch.data.protocols import NON_SWITCHES_PER_UTTERANCE
from sociolect.codeswitch.data.task import EvaluationProtocol, SwitchTask
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.languages import (
    absent_languages,
    is_real_language,
    language_counts,
    languages_used,
)
from sociolect.corpora.reading import read_unpunctuated
from sociolect.corpora.snapshots import Source, path_or_snapshot
from sociolect.errors import SociolectError, check_at_least
from sociolect.packaged import locate
from sociolect.results.evidence import DataDescription
from sociolect.splits.given import parts_by_name
from sociolect.splits.record import TrainingCorpusRecord

log = logging.getLogger(__name__)


class SwitchData(PromptedData):
    """Reads a bilingual corpus, and finds the word boundaries to train on and to score.

    Args:
        languages: The tags of the two languages whose switches are predicted. By default, the
            corpus's two most frequent.
        protocol: Which word boundaries are the examples: `sampled` is every code-switch and up to
            three times as many non-switches, as in the code-switching paper, and `every` is all of
            them.
        per_utterance: How many non-switches the sampled protocol draws from an utterance.
        val_points: A table that lists the validation boundaries, in place of the protocol's choice.
        test_points: A table that lists the test boundaries, in place of the protocol's choice.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **PromptedData.corpus_settings,
        "val_points": None,
        "test_points": None,
    }

    def __init__(
        self,
        *,
        languages: list[str] | None = None,
        protocol: EvaluationProtocol = "sampled",
        per_utterance: int = NON_SWITCHES_PER_UTTERANCE,
        val_points: Source | None = None,
        test_points: Source | None = None,
        **corpus_options: Any,
    ) -> None:
        super().__init__(**corpus_options)
        check_at_least("data.per_utterance", per_utterance, 1)
        if self.fold and (val_points is not None or test_points is not None):
            raise SociolectError(
                "data.val_points and data.test_points belong to one split, so they can't go with "
                "data.folds. Set them or data.folds to null."
            )
        self.languages = languages
        self.protocol = protocol
        self.per_utterance = per_utterance
        self.points_files = {
            "val": None if val_points is None else path_or_snapshot(val_points, "val_points"),
            "test": None if test_points is None else path_or_snapshot(test_points, "test_points"),
        }
        self.examples: dict[str, list[Boundary]] = {}
        self._requested_languages = languages
        self._training_languages: Sequence[str] = ()

    def setup(self, stage: str) -> None:
        """Read the corpus, and find the word boundaries that `stage` trains on or scores."""
        if stage == self._stage:
            return
        is_predicting = stage == "predict"
        conversations = read_unpunctuated(
            self.source.corpus, self.source.speakers, self.source.afresh(codes=None), is_predicting
        )
        if stage == "fit" and not self._is_restored:
            self._choose_allowed_values(conversations)
        self.conversations = self.with_allowed_attributes(conversations)
        if is_predicting:
            self.check_new_corpus(self.conversations)
        else:
            self._set_up_task(stage)
        self._stage = stage

    def _set_up_task(self, stage: str) -> None:
        """Split the corpus into train, val and test, and select the examples that `stage` needs.

        An example is a word boundary. Training has all of them. Val and test have those that the
        user's file lists, or else those that `protocol` selects. The split corpus is kept as
        `task`.
        """
        if self._is_restored:
            self._check_languages(self.conversations)
        task = self._split_corpus()
        if self._training_record and not self._training_record.content:
            # The record of the training corpus has only conversation names. Add content hashes.
            self._training_record = TrainingCorpusRecord.of(
                self.conversations, task.split, TrainingCorpusRecord()
            )
        self.task = task
        self.conversations = task.conversations
        self.languages = task.languages
        sizes = ", ".join(f"{len(names)} {part}" for part, names in task.split.items())
        log.info("Switches between %s. Conversations: %s.", " and ".join(task.languages), sizes)

        for part in STAGE_PARTS[stage]:
            if part == "train":
                self.examples[part] = task.all_boundaries(part)
            else:
                points_name = self.points_files[part]
                points_path = locate(points_name) if points_name else None
                self.examples[part] = task.scored_boundaries(part, self.protocol, points_path)
        if stage == "fit":
            self._set_up_training(task)

    def _split_corpus(self) -> SwitchTask:
        """Assign the conversations to train, val and test, and return them as a `SwitchTask`."""
        split = self._usable_split_lists(self.conversations)
        fold = self.fold
        if fold and fold == self._training_fold:
            # Use the run's stored split, since a changed corpus would get different folds.
            split = None
            fold = None
        return SwitchTask(
            self.conversations,
            languages=self._languages_to_score(),
            split=split,
            split_is_inherited=self.split_is_inherited,
            per_utterance=self.per_utterance,
            stored=self._training_record,
            earlier=self._source_model_record,
            fold=fold,
        )

    def _languages_to_score(self) -> list[str] | None:
        """Return the requested or the trained language pair, or None for the two most frequent."""
        if self._requested_languages or not self.languages:
            return self._requested_languages
        counts = language_counts(self.conversations.values())
        if not absent_languages(counts, self.languages):
            return self.languages
        # Tags that name no real language can't be compared between corpora, so the corpus's own
        # pair may be the model's under other names.
        corpus_pair = languages_used(counts)[:2]
        if all(is_real_language(tag) for tag in (*self.languages, *corpus_pair)):
            return self.languages
        return None

    def _check_languages(self, conversations: Mapping[str, Conversation]) -> None:
        """Raise if the conversations are in other languages than the model was trained on."""
        record = self._training_record or TrainingCorpusRecord()
        # A record that lists no languages still shows that its own conversations are suitable.
        exempt_ids = {} if record.languages else parts_by_name(record.names)
        to_check = (conversations[name] for name in conversations if name not in exempt_ids)
        check_languages(to_check, self._training_languages, record.languages)

    def _set_up_training(self, task: SwitchTask) -> None:
        """Record which data is trained on, and choose the speaker attributes that prompts mention.

        It first checks that the test split can be scored, so as not to fail after training.
        """
        if self.split and not self.split.get("test") and not task.split["test"]:
            log.warning("data.split has no test part, so this run can only be validated.")
        else:
            # A test part that can't be scored raises now, and not after hours of training.
            task.scored_boundaries(
                "test", "every" if self.points_files["test"] else self.protocol, None
            )
        earlier_record = self._training_record or self._source_model_record
        self._training_record = TrainingCorpusRecord.of(
            task.conversations, task.split, earlier_record or TrainingCorpusRecord()
        )
        self._overlap_warnings += task.overlap_warnings
        self._choose_prompt_attributes()

    def _training_speakers(self) -> list[Speaker]:
        speakers: list[Speaker] = []
        for conversation_id in self.task.split["train"]:
            speakers += self.conversations[conversation_id].speakers.values()
        return speakers

    def state_dict(self) -> dict[str, Any]:
        """Return the state to checkpoint, adding the two languages whose switches are predicted."""
        return super().state_dict() | {"languages": self.languages}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore a checkpoint's language pair, data split and speaker prompts."""
        self.languages = self._requested_languages or state_dict["languages"]
        self._training_languages = state_dict["languages"] or ()
        super().load_state_dict(state_dict)

    @property
    def fingerprint(self) -> str:
        """Return a hash of the corpus's files and its metadata tables, to detect changed data."""
        return self.source.digest()

    def warnings(self, stage: str) -> list[str]:
        """Return warnings about the corpus's quality, and about too few people or conversations.

        They include any overlap of the held-out data with a fine-tuned model's earlier training
        data.
        """
        corpus_warnings = CorpusWarnings(self.conversations.values()).warnings()
        if stage == "predict" or not hasattr(self, "task"):
            return corpus_warnings
        part = scored_split_name(stage) if self.task.split["test"] else "val"
        boundaries = self.examples.get(part) or self.task.all_boundaries(part)
        split_warnings = self.task.warnings(part, boundaries)
        return corpus_warnings + self._stored_overlap_warnings() + split_warnings

    def support(self, stage: str) -> dict[str, int]:
        """Count the distinct speakers and conversations in the validation or the test examples."""
        boundaries = self.examples.get(STAGE_PARTS[stage][0])
        if not boundaries:
            return {}
        return self.task.row_sources.support(self.task.rows(boundaries))

    def about(self, stage: str) -> DataDescription | None:
        """Return a report's description of the corpus, its languages and its data split.

        It also covers the word boundaries that `stage` (`validate` or `test`) scores, and is None
        if there are none.
        """
        part = STAGE_PARTS[stage][0]
        boundaries = self.examples.get(part)
        if not boundaries:
            return None
        has_fixed_points = bool(self.points_files[part])
        return self.task.describe_data(self.source.corpus, part, boundaries, has_fixed_points)

    def split_table(self) -> Mapping[str, list[str]]:
        """Return the columns of `split.csv`: each conversation's name, and train, val or test."""
        parts = parts_by_name(self.task.split)
        return {"conversation": list(parts), "part": list(parts.values())}

    def check_new_corpus(self, conversations: Mapping[str, Conversation]) -> None:
        """Raise if a corpus to predict on is in other languages than the model was trained on.

        It also warns if the corpus lacks speaker attributes that the prompts had in training.
        """
        self._check_languages(conversations)
        super().check_new_corpus(conversations)

    def _boundaries_to_predict(self) -> list[Boundary]:
        return boundaries_to_predict(list(self.conversations.values()), self.languages or ())

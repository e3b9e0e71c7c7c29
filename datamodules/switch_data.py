"""The base class of the switch models' DataModules: the boundaries of a split corpus."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from datamodules.prompted_data import STAGE_PARTS, PromptedData
from sociolect.codeswitch.data.boundaries import Boundary, boundaries_to_predict
from sociolect.codeswitch.data.languages import check_languages
from sociolect.codeswitch.data.protocols import PER_UTTERANCE
from sociolect.codeswitch.data.task import Protocol, SwitchTask
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.languages import (
    absent_languages,
    language_counts,
    languages_used,
    names_a_language,
)
from sociolect.corpora.reading import read_spoken
from sociolect.corpora.snapshots import Source, source_name
from sociolect.errors import SociolectError, check_at_least
from sociolect.packaged import locate
from sociolect.results.evidence import About
from sociolect.splits.given import parts_by_name
from sociolect.splits.record import TrainingCorpusRecord

log = logging.getLogger(__name__)


class SwitchData(PromptedData):
    """Reads a corpus, and finds the boundaries to learn from and to score.

    Args:
        languages: The two language tags. By default, the two most used.
        protocol: The paper's sample of boundaries, or every one.
        per_utterance: How many non-switches the sample draws from an utterance.
        val_points: A table of fixed validation boundaries, in place of the protocol's.
        test_points: A table of fixed test boundaries.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **PromptedData.corpus_settings,
        **dict.fromkeys(["val_points", "test_points"]),
    }

    def __init__(
        self,
        *,
        languages: list[str] | None = None,
        protocol: Protocol = "sampled",
        per_utterance: int = PER_UTTERANCE,
        val_points: Source | None = None,
        test_points: Source | None = None,
        **corpus: Any,
    ) -> None:
        super().__init__(**corpus)
        check_at_least("data.per_utterance", per_utterance, 1)
        if self.fold and (val_points is not None or test_points is not None):
            raise SociolectError(
                "fixed points belong to one split, so they can't go with data.folds."
            )
        self.languages = self._given_languages = languages
        self.protocol = protocol
        self.per_utterance = per_utterance
        self.points = {
            part: None if points is None else source_name(points, f"{part}_points")
            for part, points in (("val", val_points), ("test", test_points))
        }
        self.examples: dict[str, list[Boundary]] = {}
        self._learnt_languages: Sequence[str] = ()

    def setup(self, stage: str) -> None:
        """Read the corpus, and find the boundaries that this stage needs."""
        if stage == self._stage:
            return
        source = self.source
        read = read_spoken(
            source.corpus, source.speakers, source.afresh(codes=None), stage == "predict"
        )
        if stage == "fit" and not self._restored:
            self._choose_attributes(read)
        self.conversations = self.for_prompts(read)
        if stage == "predict":
            self.check_new_talk(self.conversations)
        else:
            self._set_up_task(stage)
        self._stage = stage

    def _set_up_task(self, stage: str) -> None:
        if self._restored:
            self._check_languages(self.conversations)
        split = self._split_for(self.conversations)
        fold = self.fold
        if fold and fold == self._learnt_fold:
            # The run keeps its split, though a changed corpus would be assigned otherwise.
            split = None
            fold = None
        task = SwitchTask(
            self.conversations,
            languages=self._languages_to_score(),
            split=split,
            split_is_inherited=self.split_is_inherited,
            per_utterance=self.per_utterance,
            stored=self._record,
            earlier=self._earlier_record,
            fold=fold,
        )
        if self._record and not self._record.content:  # it knew only the conversations' names
            self._record = TrainingCorpusRecord.of(
                self.conversations, task.split, TrainingCorpusRecord()
            )
        self.task = task
        self.conversations = task.conversations
        self.languages = task.languages
        sizes = ", ".join(f"{len(names)} {part}" for part, names in task.split.items())
        log.info("Switches between %s. Conversations: %s.", " and ".join(task.languages), sizes)
        for part in STAGE_PARTS[stage]:
            if part == "train":
                self.examples[part] = task.every(part)
            else:
                points = locate(name) if (name := self.points[part]) else None
                self.examples[part] = task.evaluation(part, self.protocol, points)
        if stage == "fit":
            self._set_up_training(task)

    def _languages_to_score(self) -> list[str] | None:
        """The pair that was given or trained on; None to take the corpus's two most used."""
        if self._given_languages or not self.languages:
            return self._given_languages
        tags = language_counts(self.conversations.values())
        comparable = all(map(names_a_language, (*self.languages, *languages_used(tags)[:2])))
        return None if absent_languages(tags, self.languages) and not comparable else self.languages

    def _check_languages(self, conversations: Mapping[str, Conversation]) -> None:
        record = self._record or TrainingCorpusRecord()
        # A record that lists no languages can still vouch for its own conversations.
        exempt = {} if record.languages else parts_by_name(record.names)
        checked = (conversations[name] for name in conversations if name not in exempt)
        check_languages(checked, self._learnt_languages, record.languages)

    def _set_up_training(self, task: SwitchTask) -> None:
        if self.split and not self.split.get("test") and not task.split["test"]:
            log.warning("data.split has no test part, so this run can only be validated.")
        else:  # find out now, and not after hours of training, that it can't be scored
            task.evaluation("test", "every" if self.points["test"] else self.protocol, None)
        self._record = TrainingCorpusRecord.of(
            task.conversations,
            task.split,
            self._record or self._earlier_record or TrainingCorpusRecord(),
        )
        self._overlap_warnings += task.overlap_warnings
        self._fit_prompts()

    def _training_speakers(self) -> list[Speaker]:
        return [
            s for n in self.task.split["train"] for s in self.conversations[n].speakers.values()
        ]

    def state_dict(self) -> dict[str, Any]:
        """The state that evaluation and prediction need from training."""
        return super().state_dict() | {"languages": self.languages}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take training's languages too."""
        self.languages = self._given_languages or state_dict["languages"]
        self._learnt_languages = state_dict["languages"] or ()
        super().load_state_dict(state_dict)

    @property
    def fingerprint(self) -> str:
        """A digest of the content of the corpus and its tables."""
        return self.source.digest()

    def warnings(self, stage: str) -> list[str]:
        """Says if the reading is in doubt, or if too few people or conversations are scored."""
        found = Doubts(self.conversations.values()).warnings()
        if stage == "predict" or not hasattr(self, "task"):
            return found
        part = "val" if stage == "validate" or not self.task.split["test"] else "test"
        found += self._warnings_of_training()
        return found + self.task.warnings(part, self.examples.get(part) or self.task.every(part))

    def support(self, stage: str) -> dict[str, int]:
        """How many speakers and conversations a stage scores."""
        examples = self.examples.get(STAGE_PARTS[stage][0])
        return self.task.evidence.support(self.task.rows(examples)) if examples else {}

    def about(self, stage: str) -> About | None:
        """The corpus, its languages and its split, and how the scored boundaries were chosen."""
        if not (examples := self.examples.get(part := STAGE_PARTS[stage][0])):
            return None
        return self.task.about(self.source.corpus, part, examples, bool(self.points[part]))

    def split_table(self) -> Mapping[str, list[str]]:
        """Each conversation's part."""
        parts = parts_by_name(self.task.split)
        return {"conversation": list(parts), "part": list(parts.values())}

    def check_new_talk(self, talks: Mapping[str, Conversation]) -> None:
        """Refuse talk in other languages, and warn if it lacks attributes that the prompts had."""
        self._check_languages(talks)
        super().check_new_talk(talks)

    def _all_boundaries(self) -> list[Boundary]:
        return boundaries_to_predict(list(self.conversations.values()), self.languages or ())

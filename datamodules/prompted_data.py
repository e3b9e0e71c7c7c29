"""The base class of the DataModules whose models can be told who is speaking."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import astuple
from typing import Any, ClassVar, cast

from transformers import PreTrainedTokenizerBase

from datamodules.sharded import ShardedData, without_a_trainer
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.privacy import Census, Told, keeping, say_left_out
from sociolect.corpora.reading import CorpusSettings
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, listed
from sociolect.formats import IN_A_CHECKPOINT, PROMPTED_STATE
from sociolect.prediction.prompts import (
    DEFAULTS,
    ORDER,
    SPEAKER,
    Attribute,
    Cuts,
    Form,
    Prompter,
    fit_attributes,
    impersonal_attributes,
    with_ids_as_attributes,
    with_plain_numbers,
)
from sociolect.splits.assignment import Fold
from sociolect.splits.given import SplitLists, names_any
from sociolect.splits.record import TrainingCorpusRecord

log = logging.getLogger(__name__)

STAGE_PARTS = {"fit": ("train", "val"), "validate": ("val",), "test": ("test",)}


class PromptedData(ShardedData):
    """A corpus, how it is divided, and how its speakers are described.

    Args:
        split: Conversation names under val and test; the rest train. By default, the parts that
            the corpus comes with, or else 60:20:20.
        folds: Deal the corpus into this many folds, in place of a split. If `split` has a list
            under train, only the conversations that it names are dealt.
        fold: Which fold is the test, from 0. The next one validates.
        prompt: The prompt form. Null describes no speaker.
        attributes: Wording by attribute name, over the built-in wording of age and gender. Of an
            attribute that isn't named here, prompts leave out what singles people out, and what
            describes no person. Name `speaker` to prompt with the speakers' ids.
        leave_out: Attributes that prompts must not mention; order is one.
        baselines: In `validate` and `test`, train the baseline models too, and score them.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **ShardedData.corpus_settings,
        **dict.fromkeys(["split", "folds"]),
        "fold": 0,
    }
    context: int | None = None

    def __init__(
        self,
        *,
        split: dict[str, list[str]] | None = None,
        folds: int | None = None,
        fold: int = 0,
        prompt: Form | None = None,
        attributes: dict[str, Attribute] | None = None,
        leave_out: list[str] | None = None,
        baselines: bool = True,
        **source: Any,
    ) -> None:
        super().__init__()
        self.source = CorpusSettings(**source)
        self.split = split
        self.split_is_inherited = False  # whether it came with a trained model's settings
        # When a model is scored on other data, a run sets this to read the model's own.
        self.as_trained: Callable[[], ShardedData | None] | None = None
        if folds is None and fold:
            raise SociolectError(
                f"data.fold is {fold}. Give the number of folds too, as data.folds."
            )
        self.fold = None if folds is None else Fold(folds, fold)
        self.prompt = prompt
        self.wording = DEFAULTS | {column_name(n): a for n, a in (attributes or {}).items()}
        self.leave_out = [column_name(name) for name in leave_out or []]
        self.baselines = baselines

        self.conversations: Mapping[str, Conversation] = {}
        # What training fixes, and a checkpoint restores.
        self.cuts: Cuts = {}
        self.told: Told | None = None  # None tells every value
        self._record: TrainingCorpusRecord | None = None
        self._earlier_record: TrainingCorpusRecord | None = None
        self._learnt_fold: Fold | None = None
        self._overlap_warnings: list[str] = []  # of a given split, with the source model's training
        self._restored = False
        self._stage = ""

    def _split_for(self, conversations: Collection[str]) -> SplitLists | None:
        """The lists of `data.split`, unless a trained model brought them from another corpus.

        A user's own lists are never set aside, so a name that the corpus lacks is refused.
        """
        if not (self.split and self.split_is_inherited and any(self.split.values())):
            return self.split
        if names_any(self.split, conversations):
            return self.split
        log.warning("The model's data.split names no conversation here, so it is not used.")
        return None

    def _training_speakers(self) -> list[Speaker]:
        raise NotImplementedError

    def _choose_attributes(self, conversations: Mapping[str, Conversation]) -> None:
        """Decide what a model may be told: a person's attributes that don't single her out."""
        census = Census(conversations.values())
        told = census.harmless(self.wording)
        left_out = census.identifying(self.wording)
        if self.prompt:
            way_to_ask = "To tell a model one, name it under data.attributes."
            say_left_out([name for name in left_out if name not in self.leave_out], way_to_ask)
            impersonal = impersonal_attributes(conversations.values()) - self.wording.keys()
            dropped = [name for name in told if name in impersonal]
            if dropped:
                log.warning(f"Left out what describes no person: {listed(dropped)}. {way_to_ask}")
            left_out += dropped
        self.told = {name: values for name, values in told.items() if name not in left_out}
        self.leave_out = [name for name in self.leave_out if name not in left_out]

    def _fit_prompts(self) -> None:
        if self.prompt and not self._restored:
            everyone = [s for talk in self.conversations.values() for s in talk.speakers.values()]
            self.cuts = fit_attributes(
                self.wording, self.leave_out, self._training_speakers(), everyone
            )

    def state_dict(self) -> dict[str, Any]:
        """The state that evaluation and prediction need from training."""
        state = {
            "context": self.context,
            "prompt": self.prompt,
            "cuts": self.cuts,
            "told": self.told,
            "overlap_warnings": self._overlap_warnings,
            "fold": astuple(self.fold) if self.fold else None,
        }
        record = self._record or TrainingCorpusRecord()
        return PROMPTED_STATE.stamped(state | record.to_state())

    def exported_state(self) -> dict[str, Any]:
        """The state without the conversations' names."""
        return self.state_dict() | {"split": {}}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Exclude the source model's training data from validation and test."""
        state = PROMPTED_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)
        self._earlier_record = TrainingCorpusRecord.from_state(state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Divide the corpus and describe its speakers as training did, whatever it holds now."""
        state_dict = PROMPTED_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        for name in ("context", "prompt"):
            if (now := getattr(self, name)) != state_dict[name]:
                log.warning(f"data.{name} is {now}, but training used {state_dict[name]}.")
        self.cuts = {n: cuts for n, cuts in state_dict["cuts"].items() if n not in self.leave_out}
        self._learnt_fold = Fold(*state_dict["fold"]) if state_dict["fold"] else None
        self.told = state_dict["told"]
        self._overlap_warnings = list(state_dict["overlap_warnings"])
        self._record = TrainingCorpusRecord.from_state(state_dict)
        self.split_is_inherited = True
        self._restored = True
        stage = self._stage
        self._stage = ""
        if stage:
            self.setup(stage)

    def _warnings_of_training(self) -> list[str]:
        """Repeat the fit's warnings about its split, when that split is scored."""
        return self._overlap_warnings if self._restored and not self.as_trained else []

    def leaves_out_nothing(self) -> bool:
        """Whether prompts are to leave out only attributes that no training speaker has."""
        asked = {*self.leave_out}
        if not (self.prompt and asked) or ORDER in asked:
            return False
        self.setup("fit")
        return all(asked.isdisjoint(speaker.attributes) for speaker in self._training_speakers())

    @property
    def prompter(self) -> Prompter | None:
        """The writer of the prompts, if the model is given any."""
        return Prompter(self.prompt, self.wording, self.cuts) if self.prompt else None

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        """The tokenizer of the model that this data is being given to."""
        if self.trainer is None:
            raise without_a_trainer(self)
        if not hasattr(model := self.trainer.lightning_module, "tokenizer"):
            raise SociolectError(
                f"{type(self).__name__} uses its model's tokenizer, and {type(model).__name__} has "
                "none. Subclass one of our models, or set self.tokenizer to a Hugging Face one."
            )
        return cast(PreTrainedTokenizerBase, model.tokenizer)

    def for_prompts(self, talks: Mapping[str, Conversation]) -> Mapping[str, Conversation]:
        """Keep only what a model may be told, and read the numbers that it is told in groups."""
        talks = talks if self.told is None else keeping(talks, self.told)
        if self.prompt and SPEAKER in self.wording:
            talks = with_ids_as_attributes(talks)
        grouped = [name for name, attribute in self.wording.items() if attribute.groups]
        return with_plain_numbers(talks, grouped) if self.prompt else talks

    def check_new_talk(self, talks: Mapping[str, Conversation]) -> None:
        """Warn if some talk lacks attributes that the prompts had."""
        known = {name for c in talks.values() for s in c.speakers.values() for name in s.attributes}
        if self.prompt and (missing := [n for n in self.cuts if n not in known and n != ORDER]):
            log.warning(
                f"The model was told each speaker's {listed(missing)} in training, and no speaker "
                "here has that. A speaker table can add it."
            )

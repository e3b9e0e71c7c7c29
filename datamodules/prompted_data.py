"""The base class of the DataModules whose models can read a prompt about the speakers."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import astuple
from typing import Any, ClassVar, cast

from transformers import PreTrainedTokenizerBase

from datamodules.sharded import ShardedData, missing_trainer_error
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.privacy import (
    AllowedValues,
    AttributeCounter,
    keep_allowed_values,
    warn_of_identifying_attributes,
)
from sociolect.corpora.reading import CorpusSettings
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, format_list
from sociolect.formats import IN_A_CHECKPOINT, PROMPTED_STATE
from sociolect.prediction.prompts import (
    DEFAULT_WORDING,
    ORDER,
    SPEAKER,
    Attribute,
    Cuts,
    Form,
    Prompter,
    conversation_level_attributes,
    fit_attributes,
    with_ids_as_attributes,
    with_plain_numbers,
)
from sociolect.splits.assignment import Fold
from sociolect.splits.given import SplitLists, names_any_conversation
from sociolect.splits.record import TrainingCorpusRecord

log = logging.getLogger(__name__)

# The parts of the split that each of Lightning's stages reads.
STAGE_PARTS = {"fit": ("train", "val"), "validate": ("val",), "test": ("test",)}


class PromptedData(ShardedData):
    """Holds the settings for reading a corpus, splitting it, and describing its speakers.

    Args:
        split: The conversations to hold out, as lists of names under `val` and `test`. The rest
            are for training. By default, the corpus's own split is used, or else one of 60:20:20.
        folds: Cross-validate with this many folds, in place of a split. If `split` has a `train`
            list, only the conversations that `split` names are assigned to folds.
        fold: Which fold is the test split, counted from 0. The next fold is the validation split.
        prompt: The form of the text that describes the speakers to the model. With null, the
            model gets no description.
        attributes: How prompts word each speaker attribute, by its name. Age and gender have
            built-in wording. Unless an attribute is named here, prompts omit its values that could
            identify someone, and omit it wholly if it describes no person. Name `speaker` to put
            the speakers' ids in prompts.
        leave_out: Attributes that prompts must not mention. `order`, who spoke first, is one.
        baselines: Whether `validate` and `test` also train and score the baseline models.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **ShardedData.corpus_settings,
        "split": None,
        "folds": None,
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
        **reading_options: Any,
    ) -> None:
        super().__init__()
        self.source = CorpusSettings(**reading_options)
        if folds is None and fold:
            raise SociolectError(
                f"data.fold is {fold}. Give the number of folds too, as data.folds."
            )
        self.split = split
        self.fold = None if folds is None else Fold(folds, fold)
        self.prompt = prompt
        self.wording = dict(DEFAULT_WORDING)
        for name, attribute in (attributes or {}).items():
            self.wording[column_name(name)] = attribute
        self.leave_out = [column_name(name) for name in leave_out or []]
        self.baselines = baselines

        self.conversations: Mapping[str, Conversation] = {}
        # Whether `split` came with a trained model's settings, and not from the user.
        self.split_is_inherited = False
        # When a model is scored on another corpus, a run sets this to load its training corpus.
        self.load_training_data: Callable[[], ShardedData | None] | None = None
        self._source_model_record: TrainingCorpusRecord | None = None  # set by `start_from`
        self._is_restored = False  # whether `load_state_dict` has run
        self._stage = ""  # the latest stage that was set up

        # Training fixes what follows, and a checkpoint restores it.
        self.cuts: Cuts = {}  # each prompted attribute, with the cut points of its groups
        self.allowed_values: AllowedValues | None = None  # by attribute; None allows every value
        self._training_record: TrainingCorpusRecord | None = None
        self._training_fold: Fold | None = None
        # These say that the user's split overlaps with the source model's training data.
        self._overlap_warnings: list[str] = []

    def _usable_split_lists(self, conversation_ids: Collection[str]) -> SplitLists | None:
        """Return the conversation names that `data.split` lists for each split, if they apply here.

        Returns None if the lists came with a trained model's settings and name no conversation of
        this corpus. Lists that the user gave are always returned, so that a mistyped name is
        refused later.
        """
        if not self.split_is_inherited or not self.split or not any(self.split.values()):
            return self.split
        if names_any_conversation(self.split, conversation_ids):
            return self.split
        log.warning("The model's data.split names no conversation here, so it is not used.")
        return None

    def _training_speakers(self) -> list[Speaker]:
        """Return the speakers in the training split, once for each conversation they are in."""
        raise NotImplementedError

    def _choose_allowed_values(self, conversations: Mapping[str, Conversation]) -> None:
        """Set `allowed_values` to the speaker attribute values that could identify no individual.

        The model may read only those values.
        """
        counter = AttributeCounter(conversations.values())
        harmless_values = counter.shareable_values(self.wording)
        omitted = counter.identifying_attributes(self.wording)
        if self.prompt:
            advice = "To put one in the prompts, name it under data.attributes."
            warn_of_identifying_attributes(
                [name for name in omitted if name not in self.leave_out], advice
            )
            impersonal = conversation_level_attributes(conversations.values()) - self.wording.keys()
            impersonal_names = [name for name in harmless_values if name in impersonal]
            if impersonal_names:
                log.warning(
                    f"Left out what describes no person: {format_list(impersonal_names)}. {advice}"
                )
            omitted += impersonal_names
        self.allowed_values = {
            name: values for name, values in harmless_values.items() if name not in omitted
        }
        self.leave_out = [name for name in self.leave_out if name not in omitted]

    def _choose_prompt_attributes(self) -> None:
        """Choose the speaker attributes that prompts mention, and the cut points that bin numbers.

        Nothing is done if there are no prompts, or if a checkpoint has already supplied these.
        """
        if self.prompt and not self._is_restored:
            all_speakers = list(_speakers(self.conversations))
            self.cuts = fit_attributes(
                self.wording, self.leave_out, self._training_speakers(), all_speakers
            )

    def state_dict(self) -> dict[str, Any]:
        """Return the state to checkpoint: how prompts describe the speakers, and the data split."""
        state = {
            "context": self.context,
            "prompt": self.prompt,
            "cuts": self.cuts,
            "told": self.allowed_values,
            "overlap_warnings": self._overlap_warnings,
            "fold": astuple(self.fold) if self.fold else None,
        }
        record = self._training_record or TrainingCorpusRecord()
        return PROMPTED_STATE.stamped(state | record.to_state())

    def exported_state(self) -> dict[str, Any]:
        """Return the DataModule's state for a published model, without the conversations' names."""
        return self.state_dict() | {"split": {}, "lists_only_training": False}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Prepare to fine-tune a model, by keeping its training data out of validation and test.

        `state` is the DataModule state in that model's checkpoint.
        """
        state = PROMPTED_STATE.up_to_date(dict(state), IN_A_CHECKPOINT)
        self._source_model_record = TrainingCorpusRecord.from_state(state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the data split and the speaker prompts that a checkpoint was trained with.

        They then apply even if the corpus has changed.
        """
        state = PROMPTED_STATE.up_to_date(state_dict, IN_A_CHECKPOINT)
        for setting in ("context", "prompt"):
            value = getattr(self, setting)
            if value != state[setting]:
                log.warning(f"data.{setting} is {value}, but training used {state[setting]}.")
        self.cuts = {
            name: cuts for name, cuts in state["cuts"].items() if name not in self.leave_out
        }
        self.allowed_values = state["told"]
        self._training_fold = Fold(*state["fold"]) if state["fold"] else None
        self._overlap_warnings = list(state["overlap_warnings"])
        self._training_record = TrainingCorpusRecord.from_state(state)
        self.split_is_inherited = True
        self._is_restored = True

        # A plain Trainer has called `setup` already, which must be repeated with this state.
        stage = self._stage
        self._stage = ""
        if stage:
            self.setup(stage)

    def _stored_overlap_warnings(self) -> list[str]:
        """Return a fine-tuned checkpoint's warnings of leakage into its validation or test data.

        They say that the model that it started from was trained on some of that data. The list is
        empty unless a restored model is being scored on the split of its own fit.
        """
        if self._is_restored and not self.load_training_data:
            return self._overlap_warnings
        return []

    def leave_out_has_no_effect(self) -> bool:
        """Return whether `leave_out` names only attributes that no training speaker has.

        `leave_out` lists the speaker attributes to omit from prompts. If it is empty, or there are
        no prompts, the result is False.
        """
        names = set(self.leave_out)
        if not self.prompt or not names or ORDER in names:
            return False
        self.setup("fit")
        return all(names.isdisjoint(speaker.attributes) for speaker in self._training_speakers())

    @property
    def prompter(self) -> Prompter | None:
        """Return the `Prompter` that describes speakers in text, or None if prompts are off."""
        return Prompter(self.prompt, self.wording, self.cuts) if self.prompt else None

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        """Return the tokenizer of the trainer's model, or raise if there is none."""
        if self.trainer is None:
            raise missing_trainer_error(self)
        model = self.trainer.lightning_module
        if not hasattr(model, "tokenizer"):
            raise SociolectError(
                f"{type(self).__name__} uses its model's tokenizer, and {type(model).__name__} has "
                "none. Subclass one of our models, or set self.tokenizer to a Hugging Face one."
            )
        return cast(PreTrainedTokenizerBase, model.tokenizer)

    def with_allowed_attributes(
        self, conversations: Mapping[str, Conversation]
    ) -> Mapping[str, Conversation]:
        """Return the conversations with only the speaker attributes that the model may read.

        Numeric attributes that prompts put into groups are rewritten as plain numbers.
        """
        if self.allowed_values is not None:
            conversations = keep_allowed_values(conversations, self.allowed_values)
        if not self.prompt:
            return conversations
        if SPEAKER in self.wording:
            conversations = with_ids_as_attributes(conversations)
        grouped_names = [name for name, attribute in self.wording.items() if attribute.groups]
        return with_plain_numbers(conversations, grouped_names)

    def check_new_corpus(self, conversations: Mapping[str, Conversation]) -> None:
        """Warn if a corpus to predict on lacks speaker attributes that training prompts had."""
        if not self.prompt:
            return
        available = {name for speaker in _speakers(conversations) for name in speaker.attributes}
        missing = [name for name in self.cuts if name not in available and name != ORDER]
        if missing:
            log.warning(
                f"The model's prompts gave each speaker's {format_list(missing)} in training, and "
                "no speaker here has that. A speaker table can add it."
            )


def _speakers(conversations: Mapping[str, Conversation]) -> Iterator[Speaker]:
    for conversation in conversations.values():
        yield from conversation.speakers.values()

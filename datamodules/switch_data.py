"""The base class of the switch models' DataModules: the corpus, its split, and the prompts."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, ClassVar, cast

from transformers import PreTrainedTokenizerBase

from datamodules.sharded import ShardedData
from sociolect.codeswitch.data.boundaries import Boundary, boundaries_to_predict
from sociolect.codeswitch.data.folds import Fold
from sociolect.codeswitch.data.heard import Heard, check_languages
from sociolect.codeswitch.data.prompts import (
    DEFAULTS,
    ORDER,
    Attribute,
    Cuts,
    Form,
    Prompter,
    fit_attributes,
    with_plain_numbers,
)
from sociolect.codeswitch.data.protocols import PER_UTTERANCE
from sociolect.codeswitch.data.task import Protocol, SwitchTask
from sociolect.corpora import Conversation
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.languages import (
    absent_languages,
    language_counts,
    languages_used,
    names_a_language,
)
from sociolect.corpora.privacy import Census, Told, keeping, say_left_out
from sociolect.corpora.reading import CorpusSettings, read_spoken
from sociolect.corpora.snapshots import Source, source_name
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, check_at_least, listed
from sociolect.packaged import locate
from sociolect.results.evidence import About

log = logging.getLogger(__name__)

_PARTS = {"fit": ("train", "val"), "validate": ("val",), "test": ("test",)}


class SwitchData(ShardedData):
    """Reads a corpus, and finds the boundaries to learn from and to score.

    Args:
        languages: The two language tags. By default, the two most used.
        split: Conversation names under val and test; the rest train. By default, the parts that
            the corpus comes with, or else 60:20:20.
        folds: Deal the conversations into this many folds, in place of a split. If `split` has a
            list under train, only the conversations that it names are dealt.
        fold: Which fold is the test, from 0. The next one validates.
        protocol: The paper's sample of boundaries, or every one.
        per_utterance: How many non-switches the sample draws from an utterance.
        val_points: A table of fixed validation boundaries, in place of the protocol's.
        test_points: A table of fixed test boundaries.
        prompt: The prompt form. Null describes no speaker.
        attributes: Wording by attribute name, over the built-in wording of age and gender. Of an
            attribute that isn't named here, prompts leave out what singles people out.
        leave_out: Attributes that prompts must not mention; order is one.
    """

    corpus_settings: ClassVar[Mapping[str, object]] = {
        **ShardedData.corpus_settings,
        **dict.fromkeys(["split", "folds", "val_points", "test_points"]),
        "fold": 0,
    }
    context: int | None = None

    def __init__(
        self,
        *,
        languages: list[str] | None = None,
        split: dict[str, list[str]] | None = None,
        folds: int | None = None,
        fold: int = 0,
        protocol: Protocol = "sampled",
        per_utterance: int = PER_UTTERANCE,
        val_points: Source | None = None,
        test_points: Source | None = None,
        prompt: Form | None = None,
        attributes: dict[str, Attribute] | None = None,
        leave_out: list[str] | None = None,
        **source: Any,
    ) -> None:
        super().__init__()
        check_at_least("data.per_utterance", per_utterance, 1)
        self.source = CorpusSettings(**source)
        self.languages = self._given_languages = languages
        self.split = split
        if folds is None and fold:
            raise SociolectError(
                f"data.fold is {fold}. Give the number of folds too, as data.folds."
            )
        if folds is not None and (val_points is not None or test_points is not None):
            raise SociolectError(
                "fixed points belong to one split, so they can't go with data.folds."
            )
        self.fold = None if folds is None else Fold(folds, fold)
        self.protocol = protocol
        self.per_utterance = per_utterance
        self.points = {
            part: None if points is None else source_name(points, f"{part}_points")
            for part, points in (("val", val_points), ("test", test_points))
        }
        self.prompt = prompt
        self.wording = DEFAULTS | {column_name(n): a for n, a in (attributes or {}).items()}
        self.leave_out = [column_name(name) for name in leave_out or []]

        self.conversations: Mapping[str, Conversation] = {}
        self.examples: dict[str, list[Boundary]] = {}
        # What training fixes, and a checkpoint restores.
        self.cuts: Cuts = {}
        self.told: Told | None = None  # before version 3, a model was told every value
        self._heard: Heard | None = None
        self._earlier: Heard | None = None
        self._learnt_languages: Sequence[str] = ()
        self._learnt_fold: Fold | None = None
        self._restored = False
        self._stage = ""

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

    def _choose_attributes(self, talks: Mapping[str, Conversation]) -> None:
        census = Census(talks.values())
        self.told, private = census.harmless(self.wording), census.identifying(self.wording)
        if self.prompt:
            unlisted = [name for name in private if name not in self.leave_out]
            say_left_out(unlisted, "To tell a model one, name it under data.attributes.")
        self.leave_out = [name for name in self.leave_out if name not in private]

    def _set_up_task(self, stage: str) -> None:
        if self._restored:
            self._check_languages(self.conversations)
        pair, known = self._languages_to_score(), (self._heard, self._earlier)
        # A run keeps the fold that it was dealt, though a changed corpus would be dealt otherwise.
        split, fold = self.split, self.fold
        if fold and fold == self._learnt_fold:
            split, fold = None, None
        task = SwitchTask(self.conversations, pair, split, self.per_utterance, *known, fold)
        if self._heard and not self._heard.content:  # a checkpoint from before version 3
            self._heard = Heard.of(self.conversations, task.split, Heard())
        self.task, self.conversations, self.languages = task, task.conversations, task.languages
        sizes = ", ".join(f"{len(names)} {part}" for part, names in task.split.items())
        log.info("Switches between %s. Conversations: %s.", " and ".join(task.languages), sizes)
        for part in _PARTS[stage]:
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

    def _check_languages(self, talks: Mapping[str, Conversation]) -> None:
        heard = self._heard or Heard()
        # Before version 3, a checkpoint didn't list the other languages of its own conversations.
        its_own = {name for names in heard.names.values() for name in names if not heard.content}
        new = (talk for name, talk in talks.items() if name not in its_own)
        check_languages(new, self._learnt_languages, heard.languages)

    def _set_up_training(self, task: SwitchTask) -> None:
        if self.split and not self.split.get("test") and not task.split["test"]:
            log.warning("data.split has no test part, so this run can only be validated.")
        else:  # find out now, and not after hours of training, that it can't be scored
            task.evaluation("test", "every" if self.points["test"] else self.protocol, None)
        self._heard = Heard.of(
            task.conversations, task.split, self._heard or self._earlier or Heard()
        )
        if self.prompt and not self._restored:
            self.cuts = fit_attributes(
                self.wording,
                self.leave_out,
                [s for n in task.split["train"] for s in self.conversations[n].speakers.values()],
                [s for c in self.conversations.values() for s in c.speakers.values()],
            )

    def state_dict(self) -> dict[str, Any]:
        """The state that evaluation and prediction need from training."""
        names = ("languages", "context", "prompt", "cuts", "told")
        heard = self._heard or Heard()
        fold = {"fold": astuple(self.fold)} if self.fold else {}
        return {name: getattr(self, name) for name in names} | fold | heard.describe()

    def exported_state(self) -> dict[str, Any]:
        """The state without the conversations' names."""
        return self.state_dict() | {"trained_on": [], "split": None}

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Hold out nothing that another model was trained on."""
        self._earlier = Heard.restore(state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Divide the corpus and describe its speakers as training did, whatever it holds now."""
        for name in ("context", "prompt"):
            if (now := getattr(self, name)) != state_dict[name]:
                log.warning(f"data.{name} is {now}, but training used {state_dict[name]}.")
        self.languages = self._given_languages or state_dict["languages"]
        self.cuts = {n: cuts for n, cuts in state_dict["cuts"].items() if n not in self.leave_out}
        self._learnt_languages = state_dict["languages"] or ()
        self._learnt_fold = Fold(*state_dict["fold"]) if "fold" in state_dict else None
        self.told, self._heard = state_dict.get("told"), Heard.restore(state_dict)
        stage, self._stage, self._restored = self._stage, "", True
        if stage:
            self.setup(stage)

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
        return found + self.task.warnings(part, self.examples.get(part) or self.task.every(part))

    def support(self, stage: str) -> dict[str, int]:
        """How many speakers and conversations a stage scores."""
        examples = self.examples.get(_PARTS[stage][0])
        return self.task.evidence.support(self.task.rows(examples)) if examples else {}

    def about(self, stage: str) -> About | None:
        """The corpus, its languages and its split, and how the scored boundaries were chosen."""
        if not (examples := self.examples.get(part := _PARTS[stage][0])):
            return None
        return self.task.about(self.source.corpus, part, examples, bool(self.points[part]))

    def split_table(self) -> Mapping[str, list[str]]:
        """Each conversation's part."""
        parts = {name: part for part, names in self.task.split.items() for name in names}
        return {"conversation": list(parts), "part": list(parts.values())}

    def leaves_out_nothing(self) -> bool:
        """Whether prompts are to leave out only attributes that no training speaker has."""
        asked = {*self.leave_out}
        if not (self.prompt and asked) or ORDER in asked:
            return False
        self.setup("fit")
        talks = (self.conversations[name] for name in self.task.split["train"])
        return all(asked.isdisjoint(s.attributes) for c in talks for s in c.speakers.values())

    @property
    def prompter(self) -> Prompter | None:
        """The writer of the prompts, if the model is given any."""
        return Prompter(self.prompt, self.wording, self.cuts) if self.prompt else None

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        """The tokenizer of the model that this data is being given to."""
        assert self.trainer is not None
        if not hasattr(model := self.trainer.lightning_module, "tokenizer"):
            raise SociolectError(
                f"{type(self).__name__} uses its model's tokenizer, and {type(model).__name__} has "
                "none. Subclass SwitchPredictor, or set self.tokenizer to a Hugging Face one."
            )
        return cast(PreTrainedTokenizerBase, model.tokenizer)

    def for_prompts(self, talks: Mapping[str, Conversation]) -> Mapping[str, Conversation]:
        """Keep only what a model may be told, and read the numbers that it is told in groups."""
        talks = talks if self.told is None else keeping(talks, self.told)
        grouped = [name for name, attribute in self.wording.items() if attribute.groups]
        return with_plain_numbers(talks, grouped) if self.prompt else talks

    def check_new_talk(self, talks: Mapping[str, Conversation]) -> None:
        """Refuse talk in other languages, and warn if it lacks attributes that the prompts had."""
        self._check_languages(talks)
        known = {name for c in talks.values() for s in c.speakers.values() for name in s.attributes}
        if self.prompt and (missing := [n for n in self.cuts if n not in known and n != ORDER]):
            log.warning(
                f"The model was told each speaker's {listed(missing)} in training, and no speaker "
                "here has that. A speaker table can add it."
            )

    def _all_boundaries(self) -> list[Boundary]:
        return boundaries_to_predict(list(self.conversations.values()), self.languages or ())

"""Find the tasks that a corpus supports, by trying them, and write a recipe for each."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from string import Template
from typing import NamedTuple, get_args

from langcodes import Language

from sociolect.codeswitch.data.task import SwitchTask
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.files import PARTS, Reading, corpus_name
from sociolect.corpora.privacy import warn_of_identifying_attributes
from sociolect.corpora.reading import stream_corpus
from sociolect.errors import SociolectError, format_list, printable
from sociolect.messages import suppress_logs_up_to
from sociolect.mixing.coverage import choose_languages
from sociolect.outputs import write_text
from sociolect.starters.survey import Survey
from sociolect.style.replies import TRAIN, VAL, Replies
from sociolect.style.schemes import Scheme, build_scheme
from sociolect.style.settings import PairSettings, SchemeKind
from sociolect.tagging.frequencies import guess_language_pair


class _StyleSize(NamedTuple):
    """The two settings of `PairSettings` that decide how much data a style needs.

    `pool` is the number of replies in each document that a classifier reads, and
    `min_conversations` is the fewest conversations that a style must occur in.
    """

    pool: int
    min_conversations: int


class _SchemeGoal(NamedTuple):
    """A way of labelling replies with styles to try, and how complete its styles must be.

    `min_coverage` is the fraction of the combinations of speaker group and listener group that must
    have enough replies to be a style.
    """

    kind: SchemeKind
    min_coverage: float


# Each is tried in this order. The first size is the paper's.
_STYLE_SIZES = (_StyleSize(20, 10), _StyleSize(10, 5), _StyleSize(5, 3))
_SCHEME_GOALS = (
    _SchemeGoal("ordered pair", min_coverage=0.8),
    _SchemeGoal("ordered pair", min_coverage=0),
    _SchemeGoal("speaker", min_coverage=0),
)
_MAX_STYLE_ATTRIBUTES = 4  # that are tried
_MAX_PROMPT_ATTRIBUTES = 16
_MAX_SUGGESTED_CONTROLS = 8
_LARGE_CORPUS_DOCUMENTS = 2000  # with this many training documents, pivots use the paper's count
_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
_FLUENCY_MODEL = "openai-community/gpt2"
# The indentation of the data settings in each template.
_DATA_INDENTS = {"trees": 4, "switch": 4, "styles": 2, "generator": 4}


class RecipeDraft(NamedTuple):
    """A recipe (a YAML config for one task on the user's corpus) that hasn't been saved yet.

    Attributes:
        task: `trees`, `switch`, `styles` or `generator`.
        description: What data the recipe would work on, or else why the corpus can't support it.
        text: The recipe's YAML, or None if the corpus can't support the task.
    """

    task: str
    description: str
    text: str | None


class TaskOutcome(NamedTuple):
    """The result of trying to write a recipe (a YAML config) for one task in `sociolect init`.

    `recipe` is the saved file, or None if the corpus can't support the task. `description` says
    what data the recipe works on, or else why there is none.
    """

    task: str
    description: str
    recipe: Path | None


@dataclass(frozen=True)
class RecipeBuilder:
    """Fills in the templates of the recipes (YAML configs, one for each task) for one corpus.

    Attributes:
        name: The corpus's short name, with which each recipe's file name starts.
        corpus, speakers: The paths of the corpus and of its speaker table.
        reading: How the corpus is read.
        survey: What the corpus holds.
    """

    name: str
    corpus: str
    speakers: str | None
    reading: Reading
    survey: Survey

    def draft_recipes(self) -> list[RecipeDraft]:
        """Draft a recipe for each task, or give the reason why the corpus can't support it."""
        drafts = []
        try:
            drafts += self._draft_switch_recipes()
        except SociolectError as error:
            drafts.append(RecipeDraft("trees", str(error), text=None))

        try:
            replies, scheme = self._find_styles()
            drafts.append(self._draft_styles_recipe(replies, scheme))
        except SociolectError as error:
            drafts.append(RecipeDraft("styles", str(error), text=None))
            return drafts  # a generator needs styles

        try:
            drafts.append(self._draft_generator_recipe(replies, scheme))
        except SociolectError as error:
            drafts.append(RecipeDraft("generator", str(error), text=None))
        return drafts

    def _draft_switch_recipes(self) -> list[RecipeDraft]:
        """Draft two configs that predict code-switches: one with trees, and one with a network."""
        survey = self.survey
        if survey.is_untagged:
            raise SociolectError("it needs a language for each word, which tag gives.")
        task = SwitchTask(dict(sorted(survey.tagged_conversations.items())))
        n_switches = sum(
            bool(boundary.switch) for part in PARTS for boundary in task.all_boundaries(part)
        )
        attributes = [name for name, _ in survey.speaker_attribute_counts.most_common()]
        values = {
            "languages": task.languages,
            "protocol": _choose_protocol(task),
            "prompt": "list" if self.speakers else None,
            "prompt_attributes": attributes[:_MAX_PROMPT_ATTRIBUTES],
            "leave_out": attributes[_MAX_PROMPT_ATTRIBUTES:],
        }

        description = f"{n_switches:,} switches between {' and '.join(task.languages)}"
        n_untagged = survey.n_conversations - len(survey.tagged_conversations)
        if n_untagged:
            description += f", leaving out {n_untagged:,} conversations with no language tags"
        if CorpusWarnings(task.conversations.values()).model_tag_count:
            description += ", by a model's tags"
        return [
            RecipeDraft(name, description, self._fill_template(name, values))
            for name in ("trees", "switch")
        ]

    def _find_styles(self) -> tuple[Replies, Scheme]:
        """Find the first speaker attribute with enough replies to compare styles by its values.

        Return the replies, and the scheme that gives each its style label.
        """
        attributes = self.survey.personal_attributes
        if not attributes:
            message = "it needs a fact about the speakers. Give a table as --speakers."
            other_attributes = format_list(self.survey.speaker_attribute_counts)
            if other_attributes:
                message += f" These describe conversations: {other_attributes}."
            raise SociolectError(message)

        errors = []
        attempts = product(attributes[:_MAX_STYLE_ATTRIBUTES], _SCHEME_GOALS, _STYLE_SIZES)
        for attribute, goal, size in attempts:
            try:
                replies = Replies(self._pair_settings(attribute, size))
                scheme = build_scheme(replies, goal.kind)
            except SociolectError as error:
                errors.append(error)
                continue
            n_pairs = len(replies.values) ** 2
            if len(scheme.styles) >= goal.min_coverage * n_pairs:
                return replies, scheme
        # The most useful error is that of the first attribute, with the smallest size.
        raise errors[len(_STYLE_SIZES) - 1]

    def _pair_settings(self, attribute: str, size: _StyleSize) -> PairSettings:
        """Return settings for extracting post-reply pairs, labelled by one speaker attribute."""
        survey = self.survey
        reading_settings = self.reading.settings()
        reading_settings.setdefault("local_speakers", survey.reuses_speaker_ids)
        return PairSettings(
            self.corpus,
            self.speakers,
            attribute=attribute,
            turns="first" if survey.is_posted else "all",
            segmentation=survey.segmentation,
            split="given" if survey.parts >= set(PARTS) else "conversation",
            min_conversations=size.min_conversations,
            pool=size.pool,
            punctuation=None if survey.is_written else False,
            **reading_settings,
        )

    def _draft_styles_recipe(self, replies: Replies, scheme: Scheme) -> RecipeDraft:
        """Draft the config for analysing how replies vary with the speaker and the listener."""
        settings = replies.settings
        attributes = {*self.survey.conversation_attributes, *self.survey.speaker_attribute_counts}
        controls = sorted(attributes - {settings.attribute})
        is_large = len(scheme.rows(replies, TRAIN)) >= _LARGE_CORPUS_DOCUMENTS * settings.pool
        values = {
            "schemes": ["speaker"] if scheme.kind == "speaker" else get_args(SchemeKind),
            "possible_controls": controls[:_MAX_SUGGESTED_CONTROLS],
            "min_count": 10 if is_large else 3,
        }
        text = self._fill_template("styles", values, settings)
        description = (
            f"{len(scheme.rows(replies)):,} replies in {len(scheme.styles)} styles, "
            f"by {settings.attribute}"
        )
        return RecipeDraft("styles", description, text)

    def _draft_generator_recipe(self, replies: Replies, scheme: Scheme) -> RecipeDraft:
        """Draft the recipe of a language model that is steered towards each style."""
        if not len(scheme.rows(replies, VAL)):
            raise SociolectError("there are too few conversations to hold some out for validation.")
        language, _ = guess_language_pair(self.survey.sample_of_words())
        values = {
            "kit": f"runs/kits/{self.name}-styles",
            "scheme": scheme.kind,
            "pretrained": _LANGUAGE_MODEL,
            "fluency_model": _FLUENCY_MODEL if language == "en" else None,
        }
        text = self._fill_template("generator", values, replies.settings)

        n_replies = len(scheme.rows(replies, TRAIN))
        description = f"{n_replies:,} replies to steer {_LANGUAGE_MODEL}, which speaks English"
        if language != "en":
            description += (
                f". This corpus seems to be in {Language.get(language).display_name()}, so first "
                "name a model of that language as model.pretrained in the recipe"
            )
        return RecipeDraft("generator", description, text)

    def _fill_template(
        self, task: str, values: Mapping[str, object], pair_settings: PairSettings | None = None
    ) -> str:
        """Return a task's recipe, with the corpus's settings and `values` in its template."""
        indent = " " * _DATA_INDENTS[task]
        source = {"corpus": self.corpus, "speakers": self.speakers, **self.reading.settings()}
        source_lines = [_yaml_line(name, value) for name, value in source.items() if value]
        pair_lines = self._pair_setting_lines(pair_settings) if pair_settings else []

        fields = {name: _yaml_value(value) for name, value in values.items()}
        fields["name"] = self.name
        fields["source"] = "\n".join(indent + line for line in source_lines)
        fields["pairs"] = "\n".join(indent + line for line in pair_lines)
        template = Path(__file__).with_name(f"{task}.yaml.in").read_text("utf-8")
        return Template(template).substitute(fields)

    def _pair_setting_lines(self, settings: PairSettings) -> list[str]:
        """Return YAML lines for the speaker attribute to study, and each non-default setting."""
        defaults = vars(PairSettings(self.corpus, self.speakers, **self.reading.settings()))
        choices = printable(format_list(self.survey.personal_attributes))
        lines = [f"{_yaml_line('attribute', settings.attribute)}  # the speakers have: {choices}"]
        for name, value in vars(settings).items():
            if name != "attribute" and value != defaults[name]:
                lines.append(_yaml_line(name, value))
        return lines


def write_recipes(
    corpus: str, speakers: str | None, reading: Reading, out: Path
) -> tuple[RecipeBuilder, list[TaskOutcome]]:
    """Try each task on a corpus, and write the recipes of those that it supports into `out`.

    Returns:
        The builder, which holds the survey of the corpus; and the outcome of each task.
    """
    survey = Survey(stream_corpus(corpus, speakers, reading), reading)
    warn_of_identifying_attributes(
        survey.identifying_attributes, "To use one, name it in a recipe."
    )

    corpus = _absolute(corpus)
    if speakers:
        speakers = _absolute(speakers)
    if isinstance(reading.conversations, str):
        reading = replace(reading, conversations=_absolute(reading.conversations))
    if isinstance(reading.codes, str):
        reading = replace(reading, codes=_absolute(reading.codes))
    builder = RecipeBuilder(corpus_name(Path(corpus)), corpus, speakers, reading, survey)
    with suppress_logs_up_to(logging.WARNING):  # they would be about settings that are only tried
        drafts = builder.draft_recipes()

    outcomes = []
    for task, description, text in drafts:
        recipe = _save_recipe(out, f"{builder.name}-{task}", text) if text else None
        outcomes.append(TaskOutcome(task, description, recipe))
    return builder, outcomes


def mixed_languages(survey: Survey) -> list[str]:
    """Return the languages that a corpus switches between, or [] if it has fewer than two.

    They are the ones that `sociolect describe` would study.
    """
    try:
        return choose_languages(survey.tagged_conversations.values(), None)
    except SociolectError:
        return []


def _choose_protocol(task: SwitchTask) -> str:
    """Choose to score a sample of word boundaries (`sampled`), or all of them (`every`).

    A sample is used if each of the train, val and test splits has enough data for one.
    """
    try:
        for part in PARTS:
            task.scored_boundaries(part, "sampled", None)
    except SociolectError:
        return "every"
    return "sampled"


def _yaml_line(name: str, value: object) -> str:
    return f"{name}: {_yaml_value(value)}"


def _yaml_value(value: object) -> str:
    """Format a value for a recipe as JSON, which is valid YAML too."""
    text = json.dumps(value, ensure_ascii=False)
    if "${" in text:
        raise SociolectError(f"a recipe would read the ${{ in {text} as a variable. Rename it.")
    return text


def _absolute(name: str) -> str:
    """Make a path absolute, so that a recipe works from any folder.

    A name that is not an existing path, such as that of a bundled corpus, is returned unchanged.
    """
    path = Path(name).expanduser()
    return str(path.absolute()) if path.exists() else name


def _save_recipe(folder: Path, name: str, text: str) -> Path:
    """Save a recipe's YAML as `name.yaml` in a folder, and return its path.

    An existing file with other content may hold the user's edits, so it is kept, and the new file
    gets a numbered name.
    """
    path = folder / f"{name}.yaml"
    number = 1
    while path.exists() and path.read_bytes() != text.encode():
        number += 1
        path = folder / f"{name}-{number}.yaml"
    write_text(path, text)
    return path

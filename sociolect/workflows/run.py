"""A trained model, and all that can be done with it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.corpora import Corpus
from sociolect.corpora.files import UTF8, Reader, Reading
from sociolect.corpora.reading import read_spoken
from sociolect.corpora.snapshots import Source, is_data, save_snapshot
from sociolect.errors import SociolectError
from sociolect.folders import next_folder, temporary_folder
from sociolect.generation.replying import Replier
from sociolect.recipes import Layer
from sociolect.report.scores import every_score
from sociolect.report.tables import as_html
from sociolect.runs.folder import RunFolder
from sociolect.runs.saved import Saved, find_saved
from sociolect.runs.tasks import GENERATOR, SWITCH, Task
from sociolect.workflows.evaluate import Scores, evaluate
from sociolect.workflows.explain import Explanation, Place, choose_conversation, explain, read_place
from sociolect.workflows.export import export
from sociolect.workflows.messages import own_messages
from sociolect.workflows.restore import restore
from sociolect.workflows.trainer_settings import Command, TrainerSettings

if TYPE_CHECKING:
    from pandas import DataFrame


def open_run(source: str | PathLike[str]) -> "Run":
    """Open a trained model. Its weights are loaded when they are first needed.

    Args:
        source: A run folder, for its best checkpoint; a checkpoint, from `fit` or from a plain
            Lightning Trainer; an export; or an export's hub repository, as `owner/name`, with
            `@revision` if you like.

    Raises:
        SociolectError: If that holds no model, or one from a newer release.

    Example:
        >>> sociolect.open_run(run.export("mine"))
        <Run of a switch model: mine>
    """
    saved = source.saved if isinstance(source, Run) else find_saved(source)
    saved.settings()  # a damaged one stops here
    return Run(saved)


class Run:
    """A trained model, as `fit` and `open_run` give it. It stands for its path wherever one goes.

    Attributes:
        folder: Its run folder, or the folder that holds its checkpoint or its export.
    """

    def __init__(self, saved: Saved) -> None:
        self.saved = saved
        self.folder = saved.folder
        self.scored_in = saved.run  # outside a run folder, a new one once it has scores

    @property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        """The latest scores of each of `fit`, `validate` and `test`, as in `metrics.json`."""
        return self.scored_in.metrics() if self.scored_in else {}

    @property
    def warnings(self) -> list[str]:
        """A sentence for each reason to doubt those scores, such as tags that a model gave."""
        return self.scored_in.warnings() if self.scored_in else []

    @property
    def model(self) -> Any:
        """The LightningModule with its trained weights, on the CPU until it is asked to `reply`."""
        return self._restored[0]

    @property
    def data(self) -> Any:
        """The DataModule, with what training fixed of it. It has read no corpus yet."""
        return self._restored[1]

    def test(self, *overrides: Layer) -> Scores:
        """Score the test split that the run was trained with. `overrides` are as for `fit`.

        Example:
            >>> round(run.test()["f1"], 1)
            0.9
        """
        return self._score("test", overrides)

    def validate(self, *overrides: Layer) -> Scores:
        """Score the validation split. `overrides` are as for `fit`."""
        return self._score("validate", overrides)

    def predict(
        self, source: Source | Iterable[str], *overrides: Layer, **data: Any
    ) -> "DataFrame":
        """Apply the model to new data, and return the rows of `predictions.csv`.

        Args:
            source: For a switch model, a corpus, which needs no language tags. For a generator,
                some posts, or a file with one on each line.
            overrides: As for `fit`.
            data: Settings under `data`, such as `speakers` or `columns`, in place of the run's.

        Example:
            >>> run.predict(corpus)[["utterance", "word", "probability"]].head(3).round(1)
               utterance    word  probability
            0          1      él          0.0
            1          1  perdió          0.5
            2          1     the          0.0
        """
        setting = self.saved.task.predicts_from
        given = {setting: _posts(source) if setting == "posts" else source, **data}
        layers = [self.saved.checkpoint, *overrides, {"data": given}]
        scratch = RunFolder(next_folder(temporary_folder(), "predictions"))
        return evaluate(TrainerSettings("predict", layers), scratch).predictions

    @own_messages()
    def explain(
        self,
        source: Source,
        at: Place | None = None,
        *,
        conversation: str | None = None,
        speakers: Source | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str = UTF8,
        format: str | Reader | None = None,
        **options: Any,
    ) -> Explanation:
        """Explain a switch model's prediction at one boundary, by removing each thing that it read.

        Args:
            source: A transcript or a corpus, which needs no language tags.
            at: The boundary after a word, as `(utterance, word)`, `"12:3"`, `(conversation,
                utterance, word)` or a row of `predict`; or an utterance, for its likeliest switch.
                By default, the conversation's likeliest switch.
            conversation: Which one, if the source has several and `at` names none.
            speakers: As for `read_corpus`, and so are `columns`, `encoding` and `format`.
            options: The other arguments of `read_corpus`, such as `tiers`.

        Example:
            >>> explained = run.explain(corpus, at=("madeup01", 9, 2))
            >>> explained.history[["family", "adds"]].head(1).round(1)
                                family  adds
            0  what follows such words   0.5
        """
        reading = Reading(columns, encoding, format=format, **options)
        named, place = read_place(at)
        self.require(SWITCH)
        if isinstance(source, Corpus):  # so that its other conversations aren't read again
            source = choose_conversation(source.conversations, conversation or named)
        talks = read_spoken(source, speakers, reading, partial=True)
        talk, explainer = choose_conversation(talks, conversation or named), self.explainer
        self.data.warn_of_missing_attributes([talk])
        return explain(explainer, talk, self.data.languages or (), place)

    @overload
    def reply(self, turns: str | Sequence[str], style: str, **decoding: Any) -> str: ...

    @overload
    def reply(
        self, turns: str | Sequence[str], style: None = None, **decoding: Any
    ) -> dict[str, str]: ...

    @own_messages()
    def reply(
        self, turns: str | Sequence[str], style: str | None = None, **decoding: Any
    ) -> str | dict[str, str]:
        """A generator's reply in one style or, with none given, its reply in each by the code.

        Each call draws afresh, and the seed fixes the whole series.

        Args:
            turns: A post, or the turns so far. It reads the last, and `data.history` before that.
            style: A code or a description, such as `fm` or `woman to man`.
            decoding: Settings of `model.decoding` to change, such as `strength=2` or
                `strength="natural"`.

        Example:
            >>> generator = sociolect.fit("configs/generator/sample.yaml", {"data.kit": kit})
            >>> generator.reply("I saw the keys", style="woman to woman", strength=3)
            'anyway ...'
        """
        replier = self.replier
        replier.natural = self.metrics.get("validate", {}).get("natural_strength", replier.natural)
        replies = replier.reply(turns, style, replier.decoding(**decoding))
        by_code = {own.code: text for own, text in replies.items()}
        return by_code if style is None else by_code.popitem()[1]

    @own_messages()
    def export(self, folder: str | PathLike[str]) -> Path:
        """Write the weights, the settings and a model card, to share, and return the folder."""
        return export(self.saved, self.scored_in, Path(folder).expanduser())

    def require(self, task: Task) -> Self:
        """This run, once it is known to be of some task."""
        if self.saved.task is not task:
            raise SociolectError(
                f"{self.folder} is not a {task.subject}'s run. Fit a {task.recipes} recipe."
            )
        return self

    @cached_property
    def explainer(self) -> Explainer:
        """What scores and explains any conversation with a switch model."""
        explainer: Explainer = self.require(SWITCH).model.explainer(self.data)
        return explainer

    @cached_property
    def replier(self) -> Replier:
        """What answers posts with a generator, on a GPU if there is one."""
        replier: Replier = self.require(GENERATOR).model.replier(self.data.history)
        return replier

    @cached_property
    def _restored(self) -> tuple[Any, Any]:
        return restore(self.saved)

    def _score(self, command: Command, overrides: Sequence[Layer]) -> Scores:
        settings = TrainerSettings(command, [self.saved.checkpoint, *overrides])
        scores = evaluate(settings, None if self.saved.run else self.scored_in)
        self.scored_in = self.scored_in or scores.run
        return scores

    def __fspath__(self) -> str:
        run, checkpoint = self.saved.run, self.saved.checkpoint
        return fspath(run.folder if run and run.best == checkpoint else checkpoint)

    def __repr__(self) -> str:
        return f"<Run of a {self.saved.task.subject}: {self.folder}>"

    def _repr_html_(self) -> str:
        about = f"A {self.saved.task.subject} in {self.folder}"
        return as_html(
            [
                about,
                *(f"Warning: {text}" for text in self.warnings),
                *[every_score(self.metrics)] * bool(self.metrics),
            ]
        )


def _posts(source: Any) -> Any:
    """The name of a file of posts."""
    if isinstance(source, str | PathLike):
        return source
    posts = [None] if is_data(source) else list(source)
    if not all(isinstance(post, str) for post in posts):
        raise SociolectError("a generator predicts from a list or a column of texts, or a file.")
    return save_snapshot("posts", ".txt", (" ".join(str(post).split()) for post in posts))

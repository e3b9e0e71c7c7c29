"""Open a trained model as a `Run`, to test, apply, explain or export it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from lightning import LightningDataModule, LightningModule

from datamodules import PromptedData, SwitchData
from lightning_modules import SwitchPredictor
from sociolect.corpora import Corpus
from sociolect.corpora.reading import read_with_and_without_punctuation
from sociolect.corpora.snapshots import Source, is_in_memory_data, save_snapshot
from sociolect.errors import SociolectError
from sociolect.folders import create_numbered_folder, temporary_folder
from sociolect.inference.generator import Generator
from sociolect.inference.restore import require_task, restore
from sociolect.labels.rows import as_corpus, in_input_order
from sociolect.messages import show_sociolect_logs
from sociolect.prediction.explanation import Explanation, Place, choose_conversation, parse_place
from sociolect.results.tables import Table, as_html
from sociolect.runs.folder import RunFolder
from sociolect.runs.recipes import Layer, as_options
from sociolect.runs.saved import SavedModel, find_saved_model
from sociolect.runs.tasks import SWITCH, Command
from sociolect.training.evaluate import Scores, evaluate
from sociolect.training.export import export
from sociolect.training.report import all_scores_table
from sociolect.training.settings import TrainerSettings

if TYPE_CHECKING:
    from pandas import DataFrame


def open_run(source: str | PathLike[str], device: str | None = None) -> "Run":
    """Open a trained model. Its weights are loaded when they are first needed.

    Args:
        source: A run folder, for its best checkpoint; a checkpoint, from `fit` or from a plain
            Lightning Trainer; an export; or an export's hub repository, as `owner/name`, with
            `@revision` if you like.
        device: Where `model`, `explain` and `reply` run, as `cpu`, `cuda:1` or `auto`. By default,
            replies are generated on a GPU if there is one, and the rest is on the CPU.

    Raises:
        SociolectError: If that holds no model, or one from a newer release.

    Example:
        >>> sociolect.open_run(run.export("mine"))
        <Run of a switch model: mine>
    """
    saved = find_saved_model(source)
    saved.settings()  # raises an error now if they are damaged
    return Run(saved, device)


class Run:
    """A trained model, as `fit` and `open_run` return it. It can be passed in place of its path.

    Attributes:
        folder: Its run folder, or the folder that holds its checkpoint or its export.
    """

    def __init__(self, saved: SavedModel, device: str | None = None) -> None:
        self.saved = saved
        self._device = device
        self.folder = saved.folder
        # A model outside any run gets a new folder for its scores when it is first evaluated.
        self.scored_in = saved.run

    @property
    def metrics(self) -> Mapping[str, Mapping[str, float | None]]:
        """The latest scores of each of `fit`, `validate` and `test`, as in `metrics.json`."""
        return self.scored_in.metrics() if self.scored_in else {}

    @property
    def warnings(self) -> list[str]:
        """A sentence for each reason to doubt those scores, such as model-labelled tags."""
        return self.scored_in.warnings() if self.scored_in else []

    @property
    def model(self) -> LightningModule:
        """The LightningModule with its trained weights, on the device that `open_run` was given."""
        model, _ = self._model_and_data
        return model

    @property
    def data(self) -> LightningDataModule:
        """The DataModule, with its split and other state from training. It has read no corpus."""
        _, data = self._model_and_data
        return data

    def test(self, *overrides: Layer) -> Scores:
        """Score the test split that the run was trained with. `overrides` are as for `fit`.

        With another corpus or other settings, the scores are stored separately from the run's own.

        Example:
            >>> round(run.test()["f1"], 1)
            0.9
        """
        return self._evaluate("test", overrides)

    def validate(self, *overrides: Layer) -> Scores:
        """Score the validation split. `overrides` are as for `fit`."""
        return self._evaluate("validate", overrides)

    def predict(
        self, source: Source | Iterable[str], *overrides: Layer, **data: object
    ) -> "DataFrame":
        """Apply the model to new data, and return its predictions, as in `predictions.csv`.

        For a list of texts or a DataFrame, a model that labels utterances returns one row for each
        input row, in the same order. Without a `conversation` column, each row is labelled alone.

        Args:
            source: For a switch or a label model, a corpus, which needs no tags or labels. A label
                model also takes a list of texts. For a generator, some posts, or a file with one on
                each line.
            overrides: As for `fit`.
            data: Settings under `data`, such as `speakers` or `columns`, in place of the run's.

        Example:
            >>> run.predict(corpus)[["utterance", "word", "probability"]].head(3).round(1)
               utterance    word  probability
            0          1      él          0.0
            1          1  perdió          0.5
            2          1     the          0.0
        """
        task = self.saved.task
        if task.predicts_from == "posts":
            source = _posts_file(source)
        elif task.labels_rows:
            data_settings = self._settings("predict", *overrides, {"data": data}).values.data
            source, data["columns"] = as_corpus(source, data_settings.init_args.columns)
        data[task.predicts_from] = source
        settings = self._settings("predict", *overrides, {"data": data})
        scratch = RunFolder(create_numbered_folder(temporary_folder(), "predictions"))
        predictions = evaluate(settings, scratch).predictions
        if task.labels_rows:
            corpus_settings = settings.instantiate().data.source
            return in_input_order(predictions, cast(Source, source), corpus_settings)
        return predictions

    @show_sociolect_logs()
    def explain(
        self,
        source: Source | Iterable[str],
        at: Place | None = None,
        *,
        conversation: str | None = None,
        **options: Any,
    ) -> Explanation:
        """Explain one predicted code-switch or label, by removing each piece of the input in turn.

        Args:
            source: A transcript or a corpus, which needs no language tags.
            at: The boundary after a word, as `(utterance, word)`, `"12:3"`, `(conversation,
                utterance, word)` or a row of `predict`; or an utterance, for its likeliest switch.
                By default, the conversation's likeliest switch. For a label model, it is the word
                or the utterance itself, and by default the model's most confident one.
            conversation: The conversation's name, if the source has several and `at` names none.
            options: Arguments of `read_corpus`, such as `speakers` or `tiers`, in place of the
                run's own. As in `predict`, `speakers=None` leaves out the run's speaker table.

        Example:
            >>> explained = run.explain(corpus, at=("madeup01", 9, 2))
            >>> explained.history[["family", "adds"]].head(1).round(1)
                                family  adds
            0  what follows such words   0.5
        """
        conversation_in_place, place = parse_place(at)
        conversation = conversation or conversation_in_place
        if not self.saved.task.explains:
            raise SociolectError(
                f"{self.folder} is not a switch model's run, nor a label model's. Fit a "
                "configs/codeswitch or a configs/labels recipe."
            )
        corpus_settings = cast(PromptedData, self.data).source
        options.setdefault("codes", None)  # the run's coding sheet is about its training corpus
        speakers = options.pop("speakers", corpus_settings.speakers)
        if self.saved.task.labels_rows:
            columns = options.get("columns", corpus_settings.columns)
            source, options["columns"] = as_corpus(source, columns)
        reading = corpus_settings.afresh(**options)
        if isinstance(source, Corpus):  # so that its other conversations aren't read again
            source = choose_conversation(source.conversations, conversation)
        written_by_id, spoken_by_id = read_with_and_without_punctuation(
            cast(Source, source), speakers, reading, partial=True
        )
        written = choose_conversation(written_by_id, conversation)
        spoken = spoken_by_id.get(written.id, written)
        explain = cast(Callable[..., Explanation], self.model.explain)
        return explain(self.data, spoken=spoken, written=written, at=place)

    @overload
    def reply(self, turns: str | Sequence[str], style: str, **decoding: Any) -> str: ...

    @overload
    def reply(
        self, turns: str | Sequence[str], style: None = None, **decoding: Any
    ) -> dict[str, str]: ...

    @show_sociolect_logs()
    def reply(
        self, turns: str | Sequence[str], style: str | None = None, **decoding: Any
    ) -> str | dict[str, str]:
        """Generate a reply in one style or, with no style, a dict of replies by style code.

        Each call samples a new reply, and the seed fixes the whole series of calls.

        Args:
            turns: A post, or the turns so far. The model reads the last turn, and `data.history`
                turns before it.
            style: A code or a description, such as `fm` or `woman to man`.
            decoding: Settings of `model.decoding` to change, such as `strength=2` or
                `strength="natural"`.

        Example:
            >>> generator = sociolect.fit("configs/generator/sample.yaml", {"data.kit": kit})
            >>> generator.reply("I saw the keys", style="woman to woman", strength=3)
            'anyway ...'
        """
        validation_scores = self.metrics.get("validate", {})
        if "natural_strength" in validation_scores:
            self._generator.natural_strength = validation_scores["natural_strength"]
        replies = self._generator.reply(turns, style, **decoding)
        if style is None:
            return {reply_style.code: text for reply_style, text in replies.items()}
        (text,) = replies.values()
        return text

    @show_sociolect_logs()
    def export(self, folder: str | PathLike[str]) -> Path:
        """Write the weights, settings and a model card into `folder` to share, and return it."""
        return export(self.saved, self.scored_in, Path(folder).expanduser())

    def switch_model(self) -> tuple[SwitchPredictor, SwitchData]:
        """Return the code-switch predictor and its DataModule, or raise for any other model."""
        require_task(self.saved, SWITCH)
        return cast(SwitchPredictor, self.model), cast(SwitchData, self.data)

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self, self._device or "auto")

    @cached_property
    def _model_and_data(self) -> tuple[LightningModule, LightningDataModule]:
        return restore(self.saved, self._device or "cpu")

    def _settings(self, command: Command, *overrides: Layer) -> TrainerSettings:
        """Parse the settings for running a command on this model, with some overrides."""
        return TrainerSettings(command, as_options(self.saved.checkpoint, *overrides))

    def _evaluate(self, command: Command, overrides: Sequence[Layer]) -> Scores:
        """Run `test` or `validate` with some overrides, and return the scores.

        A model that has no run folder remembers where its scores were stored, to use that folder
        again.
        """
        destination = None if self.saved.run else self.scored_in
        scores = evaluate(self._settings(command, *overrides), destination)
        if not self.scored_in and not scores.changes:
            self.scored_in = scores.run
        return scores

    def __fspath__(self) -> str:
        run = self.saved.run
        if run and run.best_checkpoint == self.saved.checkpoint:
            return fspath(run.folder)
        return fspath(self.saved.checkpoint)

    def __repr__(self) -> str:
        return f"<Run of a {self.saved.task.model_noun}: {self.folder}>"

    def _repr_html_(self) -> str:
        blocks: list[str | Table] = [f"A {self.saved.task.model_noun} in {self.folder}"]
        if self.metrics:
            blocks.append(all_scores_table(self.saved.task, self.metrics))
        return as_html(blocks, self.warnings)


def _posts_file(source: Source | Iterable[str]) -> str | PathLike[str]:
    """Return the path of a file with one post on each line. Texts in memory are saved as one."""
    if isinstance(source, str | PathLike):
        return source
    if isinstance(source, Iterable) and not is_in_memory_data(source):
        posts = list(source)
        if all(isinstance(post, str) for post in posts):
            lines = [" ".join(str(post).split()) for post in posts]
            return save_snapshot("posts", ".txt", lines)
    raise SociolectError("a generator predicts from a list or a column of texts, or a file.")

"""The table of tasks. A model names its task, and its runs and checkpoints record that name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

from sociolect.results.methods import STYLE_PAPER, SWITCH_PAPER

Command = Literal["fit", "validate", "test", "predict"]


@dataclass(frozen=True)
class Imported:
    """A function of a task's own package, which is imported when it is first called."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        """Import the function, and call it."""
        return resolve_name(self.name)(*arguments)


@dataclass(frozen=True, eq=False)
class Task:
    """One kind of model, and the facts that fitting, scoring and exporting it need.

    Attributes:
        name: What is stored.
        subject: What messages call such a model.
        recipes: The folder of its recipes.
        writer: The callback that writes its `predictions.csv`.
        scorers: The other callbacks that a test needs, where no recipe lists any.
        predicts_from: The setting under `data` that names what `predict` reads.
        numbers: The pandas type of each column of `predictions.csv` that isn't text.
        row_key: The columns of that file that identify an example and its right answer.
        make_scorer: From that file's rows and its folder, to their scorer and each cluster's size.
            With it, runs can be compared.
        pooled_scores: Those that a study pools over its folds, from the most important.
        make_tables: From an evaluation's scores and its folder, to its tables.
        make_page: From that folder, the data's description and the scores, to a report's page.
        labels_rows: Whether `Run.predict` takes texts, and answers each row of a DataFrame.
        explains: Whether its models have an `explain` method, for `Run.explain`.
        paper: The one to cite.
        purpose: A sentence for a model card on what the model does.
        usage: A line of Python for a model card, which uses its `run`.
        tags: Its model card's tags.
        holds: What an export still holds of its corpus, besides its weights.
    """

    name: str | None
    subject: str
    recipes: str = "configs"
    writer: str | None = None
    scorers: tuple[str, ...] = ()
    predicts_from: str = "corpus"
    numbers: Mapping[str, str] = field(default_factory=dict)
    row_key: tuple[str, ...] = ()
    make_scorer: Imported | None = None
    pooled_scores: tuple[str, ...] = ()
    make_tables: Imported | None = None
    make_page: Imported | None = None
    labels_rows: bool = False
    explains: bool = False
    paper: str | None = None
    purpose: str = "This is a model of its author's own design."
    usage: str = "run.model"
    tags: tuple[str, ...] = ()
    holds: str = "Whatever the author's model and DataModule put into a checkpoint."


_HASHES = "A hash of each conversation lets a later fit know which it has learnt."
SWITCH = Task(
    "switch",
    "switch model",
    "configs/codeswitch",
    writer="callbacks.SwitchWriter",
    numbers={
        "utterance": "int64",
        "words": "int64",
        "probability": "float64",
        "predicted": "int64",
        "label": "Int64",
    },
    row_key=("conversation", "utterance", "words", "word", "label"),
    make_scorer=Imported("sociolect.codeswitch.evaluation.breakdown.stored_scorer"),
    pooled_scores=("f1", "average_precision", "accuracy"),
    make_tables=Imported("sociolect.codeswitch.report.switch_tables"),
    make_page=Imported("sociolect.codeswitch.page.switch_page"),
    explains=True,
    paper=SWITCH_PAPER,
    purpose="After each word of a conversation, this model gives the probability that the next "
    "word is in the other language.",
    usage='run.predict("transcript.cha")',
    tags=("code-switching",),
    holds="The two languages' tags, and the speaker attributes' names, group limits and "
    "common values. A model with history also holds each training word with its count in each "
    "language, names included, and counts for repeated runs of up to three words. The runs are "
    "stored as hashes, which can't be read, but which confirm a right guess. " + _HASHES,
)
LABEL = Task(
    "label",
    "label model",
    "configs/labels",
    writer="callbacks.LabelWriter",
    numbers={
        "utterance": "int64",
        "position": "int64",
        "confidence": "float64",
        "probability": "float64",
    },
    row_key=("conversation", "utterance", "position", "label"),
    make_scorer=Imported("sociolect.labels.scores.stored_scorer"),
    pooled_scores=("auc", "accuracy", "f1", "weighted_f1"),
    make_tables=Imported("sociolect.labels.report.label_tables"),
    make_page=Imported("sociolect.labels.page.label_page"),
    labels_rows=True,
    explains=True,
    paper=SWITCH_PAPER,
    purpose="This model gives a label to each utterance of a conversation, or to some of its "
    "words. Report what it gives as model-labelled.",
    usage='run.predict(["A text.", "Another text."])  # or a DataFrame, or a transcript',
    tags=("dialogue", "text-classification"),
    holds="The names of its classes; for a label of a few different words, those words; and the "
    "speaker attributes' names, group limits and common values. A hash of each speaker's talk lets "
    "a later fit know which it has learnt.",
)
GENERATOR = Task(
    "generator",
    "generator",
    "configs/generator",
    writer="callbacks.ReplyWriter",
    scorers=("callbacks.ReplyScores",),
    predicts_from="posts",
    numbers={"id": "int64"},
    row_key=("conversation", "post", "human_reply"),
    make_scorer=Imported("sociolect.generation.metrics.stored_scorer"),
    make_tables=Imported("sociolect.generation.report.generator_tables"),
    make_page=Imported("sociolect.generation.page.generator_page"),
    paper=STYLE_PAPER,
    purpose="This model answers a post in the style of one kind of speaker to one kind of "
    "listener. Its replies imitate one corpus, stereotypes included, and nothing filters them.",
    usage='run.reply("Any pets?")',
    tags=("dialogue", "style"),
    holds="The names of its styles. A model from scratch has a vocabulary of the corpus's frequent "
    "words and parts of words. A steered one has a mark on each token that the replies use, and "
    "how much each style favours it. A generator can repeat text that it learnt from. " + _HASHES,
)
CLASSIFIER = Task(
    "classifier",
    "style classifier",
    "configs/style",
    writer="callbacks.StyleWriter",
    numbers={"document": "int64", "probability": "float64"},
    make_page=Imported("sociolect.style.page.classifier_page"),
    paper=STYLE_PAPER,
    purpose="This model tells styles apart in documents of pooled replies. It describes groups in "
    "one corpus, and must not be used to guess anything about a person.",
    tags=("style",),
    holds="The names of its styles, and the words that the training replies use three times or "
    "more, names included. " + _HASHES,
)
OWN = Task(None, "model")
TASKS = {task.name: task for task in (SWITCH, LABEL, GENERATOR, CLASSIFIER, OWN)}

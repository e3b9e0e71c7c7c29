"""The table of tasks. A model names its task, and its runs and checkpoints record that name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

from sociolect.results.methods import STYLE_PAPER, SWITCH_PAPER

Command = Literal["fit", "validate", "test", "predict"]


@dataclass(frozen=True)
class LazyFunction:
    """A reference to a function by name, whose module is not imported until it is called."""

    name: str

    def __call__(self, *arguments: object) -> Any:
        """Import the function, and call it."""
        return resolve_name(self.name)(*arguments)


@dataclass(frozen=True, eq=False)
class Task:
    """One kind of model, and the facts that fitting, scoring and exporting it need.

    Attributes:
        name: The name that runs and checkpoints store.
        model_noun: The noun for such a model in messages.
        recipes: The folder of the task's recipes, which are YAML config files.
        writer: The callback that writes `predictions.csv`.
        scorers: The other callbacks that a test needs, where no recipe lists any.
        predicts_from: The setting under `data` that names the input of `predict`.
        dtypes: The pandas type of each column of `predictions.csv` that isn't text.
        row_key: The columns of `predictions.csv` that identify an example and its true label.
        make_scorer: Takes the predictions and their folder, and returns their scorer and each
            bootstrap cluster's size. Runs can be compared only if their task has one.
        pooled_scores: The scores that `sociolect study` pools over cross-validation folds, the most
            important first.
        make_tables: Takes an evaluation's scores and its folder, and returns its tables.
        make_page: Takes that folder, the data's description and the scores, and returns a
            report's page.
        labels_rows: Whether `Run.predict` takes texts, and returns a row for each input row.
        explains: Whether the task's models have an `explain` method, for `Run.explain`.
        paper: The paper to cite.
        purpose: A sentence for a model card on what the model does.
        usage: A line of Python for a model card, which uses the variable `run`.
        tags: The model card's tags.
        export_contents: Sentences for a model card on what an export keeps of the corpus, besides
            weights.
    """

    name: str | None
    model_noun: str
    recipes: str = "configs"
    writer: str | None = None
    scorers: tuple[str, ...] = ()
    predicts_from: str = "corpus"
    dtypes: Mapping[str, str] = field(default_factory=dict)
    row_key: tuple[str, ...] = ()
    make_scorer: LazyFunction | None = None
    pooled_scores: tuple[str, ...] = ()
    make_tables: LazyFunction | None = None
    make_page: LazyFunction | None = None
    labels_rows: bool = False
    explains: bool = False
    paper: str | None = None
    purpose: str = "This is a model of its author's own design."
    usage: str = "run.model"
    tags: tuple[str, ...] = ()
    export_contents: str = "Whatever the author's model and DataModule put into a checkpoint."


_CONVERSATION_HASHES = "A hash of each conversation lets a later fit recognise the training data."
SWITCH = Task(
    name="switch",
    model_noun="switch model",
    recipes="configs/codeswitch",
    writer="callbacks.SwitchWriter",
    dtypes={
        "utterance": "int64",
        "words": "int64",
        "probability": "float64",
        "predicted": "int64",
        "label": "Int64",
    },
    row_key=("conversation", "utterance", "words", "word", "label"),
    make_scorer=LazyFunction("sociolect.codeswitch.evaluation.breakdown.stored_scorer"),
    pooled_scores=("f1", "average_precision", "accuracy"),
    make_tables=LazyFunction("sociolect.codeswitch.report.switch_tables"),
    make_page=LazyFunction("sociolect.codeswitch.page.switch_page"),
    explains=True,
    paper=SWITCH_PAPER,
    purpose="After each word of a conversation, this model gives the probability that the next "
    "word is in the other language.",
    usage='run.predict("transcript.cha")',
    tags=("code-switching",),
    export_contents="The two languages' tags, and the speaker attributes' names, group limits and "
    "common values. A model with history also holds each word that three people or more said, "
    "with its count in each language, and counts for repeated runs of up to three such words. A "
    "name that so many said is among them. Other words are left out, so it predicts a little "
    "differently from its run. The runs are "
    "stored as hashes, which can't be read, but which confirm a right guess. "
    + _CONVERSATION_HASHES,
)
LABEL = Task(
    name="label",
    model_noun="label model",
    recipes="configs/labels",
    writer="callbacks.LabelWriter",
    dtypes={
        "utterance": "int64",
        "position": "int64",
        "confidence": "float64",
        "probability": "float64",
    },
    row_key=("conversation", "utterance", "position", "label"),
    make_scorer=LazyFunction("sociolect.labels.scores.stored_scorer"),
    pooled_scores=("auc", "accuracy", "f1", "weighted_f1"),
    make_tables=LazyFunction("sociolect.labels.report.label_tables"),
    make_page=LazyFunction("sociolect.labels.page.label_page"),
    labels_rows=True,
    explains=True,
    paper=SWITCH_PAPER,
    purpose="This model gives a label to each utterance of a conversation, or to some of its "
    "words. Report what it gives as model-labelled.",
    usage='run.predict(["A text.", "Another text."])  # or a DataFrame, or a transcript',
    tags=("dialogue", "text-classification"),
    export_contents=(
        "The names of its classes; for a label of a few different words, those words; and the "
        "speaker attributes' names, group limits and common values. A hash of each speaker's "
        "utterances lets a later fit recognise the training data."
    ),
)
GENERATOR = Task(
    name="generator",
    model_noun="generator",
    recipes="configs/generator",
    writer="callbacks.ReplyWriter",
    scorers=("callbacks.ReplyScores",),
    predicts_from="posts",
    dtypes={"id": "int64"},
    row_key=("conversation", "post", "human_reply"),
    make_scorer=LazyFunction("sociolect.generation.metrics.stored_scorer"),
    make_tables=LazyFunction("sociolect.generation.report.generator_tables"),
    make_page=LazyFunction("sociolect.generation.page.generator_page"),
    paper=STYLE_PAPER,
    purpose="This model answers a post in the style of one kind of speaker to one kind of "
    "listener. Its replies imitate one corpus, stereotypes included, and nothing filters them.",
    usage='run.reply("Any pets?")',
    tags=("dialogue", "style"),
    export_contents=(
        "The names of its styles. A model from scratch has a vocabulary of the corpus's frequent "
        "words and parts of words. A steered one has a mark on each token that the replies use, "
        "and "
        "how much each style favours it. A generator can repeat text that it learnt from. "
        + _CONVERSATION_HASHES
    ),
)
CLASSIFIER = Task(
    name="classifier",
    model_noun="style classifier",
    recipes="configs/style",
    writer="callbacks.StyleWriter",
    dtypes={"document": "int64", "probability": "float64"},
    make_page=LazyFunction("sociolect.style.page.classifier_page"),
    paper=STYLE_PAPER,
    purpose="This model tells styles apart in documents of pooled replies. It describes groups in "
    "one corpus, and must not be used to guess anything about a person.",
    tags=("style",),
    export_contents=(
        "The names of its styles, and the words that the training replies use three times or "
        "more, names included. " + _CONVERSATION_HASHES
    ),
)
CUSTOM_TASK = Task(name=None, model_noun="model")  # of a model class that a user has written
TASKS = {task.name: task for task in (SWITCH, LABEL, GENERATOR, CLASSIFIER, CUSTOM_TASK)}

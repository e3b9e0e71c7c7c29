"""Define the version of everything that sociolect stores, and the migrations from older versions.

To change a format, add a migration from its latest version, which raises its version number. What
is on disk is never rewritten: it is migrated each time that it is opened.

Each section below has one format: first its migrations, oldest first, and then its definition.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.setting_changes import changed_settings, flatten_settings

Stored = dict[str, Any]  # parsed JSON, or a checkpoint's content
Migration = Callable[[Stored, Path], Stored]  # takes the content, and the path that it came from

IN_A_CHECKPOINT = Path("the checkpoint")  # Lightning gives a DataModule its state without a path

# An older format that didn't count people treats a word or a class with fewer uses as rare.
_MIN_USES = 3


@dataclass(frozen=True)
class StoredFormat:
    """A stored format is one kind of file or checkpoint entry, with its versions' migrations.

    Attributes:
        name: What error messages call it.
        migrations: The first converts version 1 to version 2, and so on.
        key: The entry that holds the version number.
        began_unnumbered: Whether version 1 had no such entry.
    """

    name: str
    migrations: Sequence[Migration] = ()
    key: str = "format"
    began_unnumbered: bool = False

    @property
    def version(self) -> int:
        """Return the version number that this release writes."""
        return 1 + len(self.migrations)

    def stamped(self, content: Mapping[str, object]) -> Stored:
        """Return a copy of some content with the current version number added, ready to store."""
        return {self.key: self.version, **content}

    def up_to_date(self, content: Stored, path: Path) -> Stored:
        """Migrate stored content to the current version, or raise if it is damaged or too new."""
        version = content.get(self.key, 1 if self.began_unnumbered else None)
        if type(version) is not int or version < 1:
            raise SociolectError(f"{path} is damaged, or is not a sociolect {self.name}.")
        if version > self.version:
            raise SociolectError(f"{path} was written by a newer sociolect. Upgrade to open it.")
        try:
            for migrate in self.migrations[version - 1 :]:
                content = migrate(content, path)
        except (KeyError, TypeError) as error:
            raise SociolectError(f"{path} is damaged: it lacks {error}.") from error
        return content | {self.key: self.version}


# A run folder's `run.json`.


def _migrate_run_1_to_2(facts: Stored, path: Path) -> Stored:
    """Upgrade a training run's `run.json` by adding its `task`, such as `switch` or `generator`.

    The task is inferred from a setting that only that task's models had.
    """
    task_by_setting = {"encoder": "switch", "decoding": "generator", "network": "classifier"}
    try:
        model_settings = read_yaml(path.with_name("config.yaml"))["model"]["init_args"]
    except (SociolectError, KeyError, TypeError):  # any command that needs the file reports this
        model_settings = {}
    for setting, task in task_by_setting.items():
        if setting in model_settings:
            return facts | {"task": task}
    return facts | {"task": None}


RUN = StoredFormat("run", [_migrate_run_1_to_2])


# A run folder's `provenance.json`.

REPLACED_WEIGHTS = "earlier"  # stands for the digest of weights that no longer exist


def provenance_from_settings(run: Path, evaluation_settings: Path) -> Stored:
    """Infer which weights and settings gave a run's scores, for runs from before release 0.2.

    Those releases stored no such record. The fit and the evaluation each wrote their settings. If
    those differ in the length of training, the fit was resumed after the scores were made.
    """
    record: Stored = {
        "checkpoint": "checkpoints/best.ckpt",
        "weights": None,
        "data": None,
        "changes": [],
    }
    fit_settings = run / "config.yaml"
    if not (fit_settings.exists() and evaluation_settings.exists()):
        return record
    fit = read_yaml(fit_settings, as_text=True)
    evaluation = read_yaml(evaluation_settings, as_text=True)
    flat_fit = flatten_settings(fit)
    flat_evaluation = flatten_settings(evaluation)
    length_keys = ("trainer.max_epochs", "trainer.max_steps")
    if any(flat_fit.get(key) != flat_evaluation.get(key) for key in length_keys):
        record["weights"] = REPLACED_WEIGHTS
    shared_keys = flat_fit.keys() & flat_evaluation.keys()  # a later release has more settings
    record["changes"] = [key for key in changed_settings(fit, evaluation) if key in shared_keys]
    return record


PROVENANCE = StoredFormat("record of scores")


# A run folder's `predictions.csv`, which has no version number.


def upgrade_predictions(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Upgrade the rows of a `predictions.csv` to the current format, adding any missing `cluster`.

    A cluster is a group of rows that aren't independent. Switch predictions from before release 0.3
    have none, and each conversation is then a cluster.
    """
    return [{"cluster": row.get("conversation", "")} | row for row in rows]


# Each entry of a switch model's `breakdown.json` and `families.json`.


def _migrate_estimates_1_to_2(entry: Stored, path: Path) -> Stored:
    """Upgrade a switch model's saved scores by removing their confidence intervals.

    Version 1's intervals were a bootstrap's quantiles, which were too narrow to be shown. Where no
    count of conversations was stored, it becomes 0.
    """
    defaults = {"conversations": 0} if "examples" in entry else {}  # only in `breakdown.json`
    return defaults | _without_intervals(entry)


def _without_intervals(entry: Stored) -> Stored:
    """Replace each [value, low, high] in some nested dictionaries by [value, None, None]."""
    result = dict(entry)
    for name, content in entry.items():
        if isinstance(content, dict):
            result[name] = _without_intervals(content)
        elif isinstance(content, list):
            result[name] = [content[0], None, None]
    return result


ESTIMATES = StoredFormat("table of scores", [_migrate_estimates_1_to_2], began_unnumbered=True)


# A label model's `labels.json`.


def _migrate_label_results_1_to_2(results: Stored, path: Path) -> Stored:
    """Upgrade a label classifier's `labels.json` by adding `headline`, its main metric's name.

    That was AUC where there was one, and otherwise accuracy. Each attribution in the explained
    examples also gets a `family` (its group of features) of None.
    """
    examples = []
    for example in results["examples"]:
        attributions = [[*fields, None] for fields in example["grounds"]]
        examples.append(example | {"grounds": attributions})
    has_auc = any(score == "auc" for _, score, *_ in results["scores"])
    return results | {"examples": examples, "headline": "auc" if has_auc else "accuracy"}


def _migrate_label_results_2_to_3(results: Stored, path: Path) -> Stored:
    """Upgrade a label classifier's `labels.json` by adding the list `rare_classes`.

    Version 2 didn't count the people in a class, so a class is rare if it has under three labels.
    """
    rare_classes = [name for name, n_labels, *_ in results["classes"] if 0 < n_labels < _MIN_USES]
    return results | {"rare_classes": rare_classes}


LABEL_RESULTS = StoredFormat(
    "table of a label's scores", [_migrate_label_results_1_to_2, _migrate_label_results_2_to_3]
)


# A checkpoint.


def _migrate_checkpoint_1_to_2(checkpoint: Stored, path: Path) -> Stored:
    """Upgrade a checkpoint by adding `data_key`, the key under which its DataModule's state is.

    It also gets an empty `settings` and `task`. In version 1, only the run folder had the settings.
    """
    data_classes = ("SwitchWindows", "SwitchStreams", "StyleDocuments", "StylePairs")
    data_key = next((name for name in data_classes if name in checkpoint), None)
    return checkpoint | {"settings": None, "task": None, "data_key": data_key}


def _migrate_checkpoint_2_to_3(checkpoint: Stored, path: Path) -> Stored:
    """Upgrade a checkpoint by adding an empty `fingerprint`, which identifies the training data.

    In version 2, only the run folder had it.
    """
    return checkpoint | {"fingerprint": None}


def _migrate_checkpoint_3_to_4(checkpoint: Stored, path: Path) -> Stored:
    """Upgrade a label classifier's or a generator's checkpoint with the key that version 4 adds.

    A classifier gets `standard_head=False`: up to version 3 it had sociolect's own head, which
    classifies the encoder's mean state. A generator that lacks `natural_strength`, the strength of
    style that matches human replies, gets None.
    """
    if "classes" in checkpoint:
        return checkpoint | {"standard_head": False}
    if "responder" in checkpoint:
        return {"natural_strength": None} | checkpoint
    return checkpoint


CHECKPOINT = StoredFormat(
    "checkpoint",
    [_migrate_checkpoint_1_to_2, _migrate_checkpoint_2_to_3, _migrate_checkpoint_3_to_4],
    key="sociolect_format",
)


# An export's `export.json`.


def _migrate_export_1_to_2(manifest: Stored, path: Path) -> Stored:
    """Upgrade an exported model's manifest by adding an empty map of `renamed` weights.

    It maps exported weight names to the checkpoint's names. Version 1 renamed no weights. Later
    exports name an encoder's weights as transformers does.
    """
    return manifest | {"renamed": {}}


def _migrate_export_2_to_3(manifest: Stored, path: Path) -> Stored:
    """Upgrade an exported model's manifest by giving it an empty list of `added` weights.

    In later exports, that lists the weights that only the transformers library needs.
    """
    return manifest | {"added": []}


EXPORT = StoredFormat("export", [_migrate_export_1_to_2, _migrate_export_2_to_3])


# What a DataModule puts into a checkpoint or an export: for switches and labels, and for styles.


def _migrate_prompted_state_1_to_2(state: Stored, path: Path) -> Stored:
    """Upgrade a switch or label DataModule's saved state, with a default for each missing key.

    The oldest states have no `split`, so it is built from `trained_on`, their list of training
    conversations. `as_text_pair` is False, as version 1 label models read each input as one text,
    and not as a pair of texts.
    """
    defaults: Stored = {
        "told": None,  # the prompts may have any value of an attribute
        "fold": None,
        "content": {},  # the conversations are known only by name
        "languages_heard": [],
    }
    split = state.get("split") or {}
    lists_only_training = not split and bool(state["trained_on"])
    if lists_only_training:
        split = {"train": state["trained_on"]}
    converted: Stored = {
        "split": split,
        "lists_only_training": lists_only_training,
        "as_text_pair": False,
        "overlap_warnings": [],
    }
    return defaults | state | converted


def _migrate_style_state_1_to_2(state: Stored, path: Path) -> Stored:
    """Upgrade a style DataModule's saved state with the `rules` of its train/test split.

    Any missing keys get defaults. Version 1 took the conversations in the files' order. At first it
    stored only a digest of its test rows in place of the split, and didn't look for duplicate
    conversations. A style (a class of speakers or listeners) could have just one person, and
    numeric codes for genders could be cut into ranges. An exported model's state names no corpus.
    """
    defaults: Stored = {
        "corpus": None,
        "styles": [],
        "split": None,
        "content": None,
        "inherited": None,
    }
    rules = {
        "in_file_order": True,
        "copies_together": "split" in state,
        "min_people": state.get("fewest_people", 1),
        "cut_into_ranges": any(".." in code for code in state.get("styles", ())),
    }
    test_digest = state.get("test") if state.get("split") is None else None
    return defaults | state | {"rules": rules, "test_digest": test_digest}


def has_training_text_hashes(state: Mapping[str, object]) -> bool:
    """Return whether a DataModule's state, of any version, has hashes of its training text.

    With them, a model recognises its training conversations under other names.
    """
    content = state.get("content")
    if isinstance(content, dict):  # switches and labels have an entry for each part
        return bool(content)
    return content is not None


PROMPTED_STATE = StoredFormat("model", [_migrate_prompted_state_1_to_2], began_unnumbered=True)
STYLE_STATE = StoredFormat("model", [_migrate_style_state_1_to_2], began_unnumbered=True)


# The lexicon in the state of a stream model's or a tree model's DataModule.


def _migrate_lexicon_1_to_2(lexicon: Stored, path: Path) -> Stored:
    """Upgrade a saved lexicon: add `rare_words`, which exports omit, and any other missing key.

    Version 1 didn't count the people who said a word, so a word is judged by its number of uses.
    An export's lexicon, which is hashed, gets no rare words. Release 0.1.0 looked words up in the
    public lists as they were spelt.
    """
    defaults: Stored = {"hashed": False, "as_spelt": True, "languages": []}
    lexicon = defaults | lexicon
    n_uses = Counter[str]()
    if not lexicon["hashed"]:
        for word_counts in lexicon["tags"]:
            for word, count in word_counts.items():
                n_uses[word.lower()] += count
    return lexicon | {"rare_words": [word for word, count in n_uses.items() if count < _MIN_USES]}


LEXICON = StoredFormat("model", [_migrate_lexicon_1_to_2], began_unnumbered=True)


# A style kit's `kit.json`.


def _migrate_kit_1_to_2(kit: Stored, path: Path) -> Stored:
    """Upgrade the `kit.json` of a style kit (a folder of style classifiers and pivot words).

    Missing settings are added, and F1's confidence intervals are removed, as they were too narrow.
    Version 1 tested whether the listener affects style with a classifier, which has no controls.
    That result is removed, and a kit with no other such test gets a warning.
    """
    settings = {"controls": [], **kit["settings"]}
    settings["data"] = {"punctuation": None, **settings["data"]}

    results = dict(kit["results"])
    results["f1_interval"] = {
        scheme: dict.fromkeys(intervals, (None, None))
        for scheme, intervals in results["f1_interval"].items()
    }
    p_value = results.pop("listener", {}).get("p")
    warnings = [text for text in results.get("warnings", []) if "classifier's test" not in text]
    if p_value is not None and "contrast" not in results:
        warnings.append(
            f"This kit's only test of the listener is a classifier's (p = {p_value:.3f}), which "
            "has no controls. Don't report it: run styles again, for the listener contrast."
        )
    results["warnings"] = warnings
    return kit | {"settings": settings, "results": results}


def _migrate_kit_2_to_3(kit: Stored, path: Path) -> Stored:
    """Upgrade the `kit.json` of a folder of style classifiers by setting `in_file_order`.

    It is set to true, because version 2 made its train/validation/test split from the conversations
    in file order, without sorting them.
    """
    return kit | {"in_file_order": True}


KIT = StoredFormat("style kit", [_migrate_kit_1_to_2, _migrate_kit_2_to_3])


# The header of a snapshot of an in-memory corpus.


def _migrate_snapshot_1_to_2(header: Stored, path: Path) -> Stored:
    """Return the header of a saved in-memory corpus unchanged, as version 1 needs no upgrade.

    Version 2 only adds optional people, annotations, and the bracketed texts that were guessed to
    be a transcriber's notes.
    """
    return header


SNAPSHOT = StoredFormat("corpus", [_migrate_snapshot_1_to_2])


# The results of `describe` and `variable`, and a study's record. These have had only one version.

DESCRIPTION = StoredFormat("description")
STUDY = StoredFormat("study")

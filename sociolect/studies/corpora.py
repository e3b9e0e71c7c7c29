"""Find the runs of a study that were trained on other data than their fellows."""

import json
from collections.abc import Sequence
from pathlib import Path

from sociolect.corpora.files import SETTINGS
from sociolect.recipes import read_config
from sociolect.runs.folder import RunFolder
from sociolect.studies.trials import State, Trial

# The data settings that a fingerprint depends on, besides the files' content.
_READING = (
    *("corpus", "speakers", *SETTINGS),
    *("local_speakers", "attribute", "turns", "segmentation", "punctuation"),
)


def on_other_data(trials: Sequence[Trial]) -> list[Path]:
    """The folder of each trial whose data differs from that of an earlier trial.

    Runs must have the same data if they are in one cell of the grid, or name the same files and
    read them in the same way. A grid may still vary the corpus on purpose.
    """
    first: dict[str, str] = {}
    found = []
    for trial in trials:
        if not (run := trial.run) or not (data := run.facts().get("data")):
            continue
        keys = [json.dumps(dict(trial.levels)), _source(run)]
        if any(first.get(key, data) != data for key in keys):
            found.append(trial.folder)
        else:
            first |= dict.fromkeys(keys, data)
    return found


def states_of(trials: Sequence[Trial]) -> list[State]:
    """Each trial's state. One that is on other data doesn't count as finished."""
    strays = set(on_other_data(trials))
    return ["on other data" if trial.folder in strays else trial.state for trial in trials]


def _source(run: RunFolder) -> str:
    """The settings behind a run's fingerprint, as text."""
    data = read_config(run.config).get("data", {})
    own = data.get("init_args", {})
    ours = "corpus" in own  # of a user's own DataModule, any setting may change the data
    return json.dumps({name: own.get(name) for name in _READING} if ours else data)

"""Shared fixtures. Those that need torch import it, since xdist's controller loads this too."""

import gc
import io
import os
import pickle
import shutil
import warnings
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

from sociolect import read_corpus
from sociolect.commands import main
from sociolect.packaged import locate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

HEADER = """@UTF8
@Begin
@Languages:\teng, spa
@Participants:\tAAA Adult, BBB Adult
@ID:\teng, spa|test|AAA|27;|female|||Adult|||
@ID:\teng, spa|test|BBB|61;04.12|male|||Adult|||
"""


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    """Import the libraries in the command line's order, with the garbage collector paused."""
    gc.disable()
    try:
        if not session.config.pluginmanager.has_plugin("dsession"):  # xdist's controller
            import_module("sociolect.commands.trainer")
        return (yield)
    finally:
        gc.freeze()  # or each collection would search all the libraries' objects
        gc.set_threshold(50_000, 20, 20)
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share trained models are slow, and go to one worker so that each trains once."""
    for item in items:
        if {"demo", "runs", "built", "data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if {"demo", "runs"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("runs"))
        elif "built" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("kit"))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keep Arrow caches out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr("datasets.config.HF_DATASETS_CACHE", folder)
        patch.setenv("HF_DATASETS_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def fitted():
    """Fit the baseline trees and each style classifier, and draw a chart, once for the same inputs.

    All are deterministic, and many tests need them only on the way. Clear this to fit afresh.
    """
    import vl_convert

    from callbacks import switches
    from lightning_modules import window_model
    from sociolect.style.tuning import TUNERS
    from tests.ranks import few_boundaries_to_check

    kept = {}

    def once(function, inputs):
        def fit(*args, **options):
            if (key := (function, sha256(pickle.dumps(inputs(*args))).digest())) not in kept:
                kept[key] = function(*args, **options)
            return kept[key]

        return fit

    def of_trees(task, *rest):
        return repr((task.conversations, task.split, task.languages, task.per_utterance, rest))

    def of_classifier(sample):
        settings = replace(sample.replies.settings, corpus="")
        return repr((sample.replies.fingerprint, settings, sample.scheme.styles)), sample.rows

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            switches,
            "predict_with_baseline_trees",
            once(switches.predict_with_baseline_trees, of_trees),
        )
        patch.setattr(vl_convert, "vegalite_to_svg", once(vl_convert.vegalite_to_svg, repr))
        patch.setattr(window_model, "boundaries_to_check", few_boundaries_to_check)
        patch.setattr("sociolect.training.styles._MAX_EPOCHS", 12)
        for name, tuner in TUNERS.items():
            patch.setitem(TUNERS, name, once(tuner, of_classifier))
        yield kept


@pytest.fixture(autouse=True)
def trials_in_this_process(monkeypatch):
    from tests.ranks import TrialInThisProcess

    monkeypatch.setattr("sociolect.studies.launch._start_trial_process", TrialInThisProcess)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SOCIOLECT_DATA", "data")).absolute()

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs {name} in the data folder, which SOCIOLECT_DATA names")
        return folder / name

    return find


@pytest.fixture(scope="session")
def sample():
    return read_corpus("sample/chat", "sample/speakers.csv").conversations


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder, and what it printed on stdout and stderr."""
    folder = tmp_path_factory.mktemp("demo")
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        main(["demo", "--out", str(folder)])
    return folder, printed.getvalue()


@pytest.fixture
def chat(tmp_path):
    """Write a transcript. Its first body line is line 7."""

    def write(*lines, name="talk", header=HEADER):
        path = tmp_path / "chat" / f"{name}.cha"
        path.parent.mkdir(exist_ok=True)
        path.write_text(header + "\n".join([*lines, "@End\n"]), encoding="utf-8")
        return path

    return write


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return what it printed. No library may warn."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        with warnings.catch_warnings(record=True) as shown:
            for hidden in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
                warnings.simplefilter("ignore", hidden)  # as outside pytest
            warnings.filterwarnings("ignore", ".*available.* but .*not used")  # a GPU, or srun
            warnings.filterwarnings("ignore", ".*newer than your current Lightning")  # a fixture
            main([str(arg) for arg in args])
        assert [str(warning.message) for warning in shown] == []
        return capsys.readouterr()

    return run


@pytest.fixture
def short_sample(cli):
    """Cut each conversation of `sample/chat` and `sample/acts.csv` to its first third.

    The short files are in the current folder, where they win over the package's. Use them in a test
    that trains or scores a model, but doesn't depend on what it learns.
    """
    transcripts = sorted(locate("sample/chat").glob("*.cha"))
    header, *acts = locate("sample/acts.csv").read_text("utf-8").splitlines(keepends=True)
    Path("sample/chat").mkdir(parents=True)
    for transcript in transcripts:
        head, *utterances = transcript.read_text("utf-8").split("\n*")
        text = "\n*".join([head, *utterances[:14]]) + "\n@End\n"
        Path("sample/chat", transcript.name).write_text(text, "utf-8")
    first_acts = [line for number, line in enumerate(acts) if number % 60 < 20]
    Path("sample/acts.csv").write_text("".join([header, *first_acts]), "utf-8")


@pytest.fixture
def release(cli, tmp_path):
    """The first release's runs, kit and study, in the current folder."""
    from tests.models import RELEASE

    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    shutil.rmtree("encoder")


@pytest.fixture
def refused(cli, capsys):
    """Run a command that must fail, and return its error."""

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            cli(*args)
        assert stop.value.code == 1
        return capsys.readouterr().err.partition("error: ")[2]

    return run

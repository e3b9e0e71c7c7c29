"""Dialogue models that know who speaks to whom."""

from importlib import import_module
from typing import TYPE_CHECKING

from sociolect.corpora import Conversation, Corpus, Reading, Speaker, Utterance, read_corpus
from sociolect.errors import SociolectError

__all__ = [
    "Conversation",
    "Corpus",
    "Description",
    "Explanation",
    "Reading",
    "Run",
    "Scores",
    "SociolectError",
    "Speaker",
    "StyleAnalysis",
    "TaggedCorpus",
    "Utterance",
    "analyse_styles",
    "compare",
    "describe",
    "fit",
    "open_run",
    "read_corpus",
    "tag",
    "write_report",
]

# The workflows' libraries take seconds to import, so each name is imported when it is first used.
_WORKFLOWS = {
    "Description": "describe",
    "Explanation": "explain",
    "Run": "run",
    "Scores": "evaluate",
    "StyleAnalysis": "analyse",
    "TaggedCorpus": "tag",
    "analyse_styles": "analyse",
    "compare": "compare",
    "describe": "describe",
    "fit": "fit",
    "open_run": "run",
    "tag": "tag",
    "write_report": "report",
}

if TYPE_CHECKING:
    from sociolect.workflows.analyse import StyleAnalysis, analyse_styles
    from sociolect.workflows.compare import compare
    from sociolect.workflows.describe import Description, describe
    from sociolect.workflows.evaluate import Scores
    from sociolect.workflows.explain import Explanation
    from sociolect.workflows.fit import fit
    from sociolect.workflows.report import write_report
    from sociolect.workflows.run import Run, open_run
    from sociolect.workflows.tag import TaggedCorpus, tag
else:

    def __getattr__(name: str) -> object:
        if name not in _WORKFLOWS:
            raise AttributeError(f"module 'sociolect' has no attribute '{name}'")
        return getattr(import_module(f"sociolect.workflows.{_WORKFLOWS[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

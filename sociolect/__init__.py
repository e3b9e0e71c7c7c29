"""Dialogue models that know who speaks to whom."""

from importlib import import_module
from typing import TYPE_CHECKING

from sociolect.corpora import Conversation, Corpus, Reading, Speaker, Utterance, read_corpus
from sociolect.errors import SociolectError

__all__ = [
    "Communities",
    "Conversation",
    "Corpus",
    "Description",
    "Explanation",
    "LabelExplanation",
    "Reading",
    "Run",
    "Scores",
    "SociolectError",
    "Speaker",
    "StyleAnalysis",
    "SwitchExplanation",
    "TaggedCorpus",
    "Utterance",
    "VariableAnalysis",
    "analyse_styles",
    "compare",
    "describe",
    "fit",
    "open_run",
    "read_corpus",
    "tag",
    "variable",
    "write_report",
]

# The module that defines each name. The jobs' libraries take seconds to import, so a name is
# imported only when it is first used.
_MODULES = {
    "Communities": "mixing.communities",
    "Description": "mixing.description",
    "Explanation": "prediction.explanation",
    "LabelExplanation": "labels.explanation",
    "Run": "training.run",
    "Scores": "training.evaluate",
    "StyleAnalysis": "style.report",
    "SwitchExplanation": "codeswitch.explain.explanation",
    "TaggedCorpus": "tagging.tag",
    "VariableAnalysis": "variables.results",
    "analyse_styles": "training.styles",
    "compare": "training.compare",
    "describe": "mixing.describe",
    "fit": "training.fit",
    "open_run": "training.run",
    "tag": "tagging.tag",
    "variable": "variables.variable",
    "write_report": "reports",
}

if TYPE_CHECKING:
    from sociolect.codeswitch.explain.explanation import SwitchExplanation
    from sociolect.labels.explanation import LabelExplanation
    from sociolect.mixing.communities import Communities
    from sociolect.mixing.describe import describe
    from sociolect.mixing.description import Description
    from sociolect.prediction.explanation import Explanation
    from sociolect.reports import write_report
    from sociolect.style.report import StyleAnalysis
    from sociolect.tagging.tag import TaggedCorpus, tag
    from sociolect.training.compare import compare
    from sociolect.training.evaluate import Scores
    from sociolect.training.fit import fit
    from sociolect.training.run import Run, open_run
    from sociolect.training.styles import analyse_styles
    from sociolect.variables.results import VariableAnalysis
    from sociolect.variables.variable import variable
else:

    def __getattr__(name: str) -> object:
        """Import a public name from its module, when it is first used."""
        if name not in _MODULES:
            raise AttributeError(f"module 'sociolect' has no attribute '{name}'")
        return getattr(import_module(f"sociolect.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

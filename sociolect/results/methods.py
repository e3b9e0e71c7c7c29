"""The paragraph that ends a report, for a paper's section on methods."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from sociolect.packaged import VERSION

SWITCH_PAPER = (
    "Ostapenko et al. (2022), “Speaker Information Can Guide Models to Better Inductive Biases”"
)
STYLE_PAPER = (
    "Chen, Zheng and Du (2020), “Listener's Social Identity Matters in Personalised Response "
    "Generation”"
)
BOOTSTRAP = "Intervals are from a bootstrap over whole {}, with Student's t."


def installed(*libraries: str) -> dict[str, str]:
    """The versions of sociolect and of some libraries, as they are here."""
    found = {"sociolect": VERSION}
    for name in libraries:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def software(versions: Mapping[str, str], *papers: str) -> str:
    """Name the software that was used, and what to cite."""
    used = ", ".join(f"{name} {number}" for name, number in versions.items())
    cited = "; ".join(["sociolect (see its CITATION.cff)", "the corpus's makers", *papers])
    return f"The software was {used}. Cite {cited}."

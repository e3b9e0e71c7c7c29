"""Write the software versions and citations for a report's methods paragraph."""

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
BOOTSTRAP_METHOD = "Intervals are from a bootstrap over whole {}, with Student's t."


def installed_versions(*libraries: str) -> dict[str, str]:
    """Return the installed versions of sociolect and of some libraries, by name."""
    versions = {"sociolect": VERSION}
    for name in libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def software_sentences(versions: Mapping[str, str], *papers: str) -> str:
    """Write the sentences that name the software versions and say what to cite."""
    version_list = ", ".join(f"{name} {number}" for name, number in versions.items())
    citations = "; ".join(["sociolect (see its CITATION.cff)", "the corpus's makers", *papers])
    return f"The software was {version_list}. Cite {citations}."

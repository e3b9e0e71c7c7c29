"""Say for a paper's methods how a run was trained, and with what software."""

from sociolect.folders import read_yaml
from sociolect.results.methods import software
from sociolect.runs.folder import RunFolder

_NAMED = {
    "model": ("encoder", "pretrained", "layers", "faithful", "trees", "rank", "learning_rate"),
    "data": ("prompt", "context", "scheme", "batch_size"),
}


def training_sentence(run: RunFolder) -> str:
    """The main settings of a run's fit, and how its checkpoint was chosen."""
    config = read_yaml(run.config)
    given = {
        name: value
        for section, names in _NAMED.items()
        for name, value in config.get(section, {}).get("init_args", {}).items()
        if name in names
    }
    given |= {name: config.get("trainer", {}).get(name) for name in ("max_epochs", "max_steps")}
    given["seed"] = run.facts().get("seed")
    said = (
        f"{name.replace('_', ' ')} {str(value).lower() if isinstance(value, bool) else value}"
        for name, value in given.items()
        if value not in (None, -1)
    )
    chosen = " The checkpoint with the best validation score was kept." * bool(
        run.metrics().get("fit")
    )
    return f"Its settings were: {', '.join(said)}.{chosen}"


def run_software(run: RunFolder) -> str:
    """The versions that a run was trained with, and what to cite."""
    versions = run.facts().get("versions", {})
    named = {
        n: versions[n] for n in ("sociolect", "torch", "lightning", "transformers") if n in versions
    }
    return software(named, *filter(None, [run.task.paper]))

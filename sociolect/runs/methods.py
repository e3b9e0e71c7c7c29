"""Describe a run's training and its software, for the methods section of a paper."""

from sociolect.folders import read_yaml
from sociolect.results.methods import software_sentences
from sociolect.runs.folder import RunFolder

_REPORTED_SETTINGS = {
    "model": ("encoder", "pretrained", "layers", "faithful", "trees", "rank", "learning_rate"),
    "data": ("prompt", "context", "scheme", "batch_size"),
}
_REPORTED_PACKAGES = ("sociolect", "torch", "lightning", "transformers")
_UNSET = (None, -1)  # Lightning writes "no limit" as -1


def training_sentence(run: RunFolder) -> str:
    """Return text for a paper's methods section on a run's settings and choice of checkpoint."""
    phrases = []
    for name, value in _main_settings(run).items():
        if value in _UNSET:
            continue
        value_text = str(value).lower() if isinstance(value, bool) else str(value)
        phrases.append(f"{name.replace('_', ' ')} {value_text}")
    text = f"Its settings were: {', '.join(phrases)}."
    if run.metrics().get("fit"):
        text += " The checkpoint with the best validation score was kept."
    return text


def _main_settings(run: RunFolder) -> dict[str, object]:
    """Return the settings of a run that a paper would report, by name."""
    config = read_yaml(run.config)
    settings = {}
    for section, reported_names in _REPORTED_SETTINGS.items():
        for name, value in config.get(section, {}).get("init_args", {}).items():
            if name in reported_names:
                settings[name] = value
    for name in ("max_epochs", "max_steps"):
        settings[name] = config.get("trainer", {}).get(name)
    settings["seed"] = run.metadata().get("seed")
    return settings


def describe_run_software(run: RunFolder) -> str:
    """Return text for a methods section on a run's software versions, and the work to cite."""
    versions = run.metadata().get("versions", {})
    reported = {name: versions[name] for name in _REPORTED_PACKAGES if name in versions}
    papers = [run.task.paper] if run.task.paper else []
    return software_sentences(reported, *papers)

"""An export's model card."""

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import yaml

from sociolect.corpora.languages import language_code
from sociolect.report.scores import every_score
from sociolect.runs.tasks import Task

_CARD = """\
---
{header}---

# {name}

{purpose}

It was trained with sociolect {version}. Its settings are in `config.yaml`.

## Use

```python
import sociolect

run = sociolect.open_run("OWNER/{name}")  # or this folder
{usage}
```
{needs}
## Scores

{scores}

## What it holds of its corpus

It holds no transcript, speaker table, conversation name or optimizer state. It does hold:

- The weights, which were learnt from the corpus, and may have memorised parts of it.
- {holds}

## Training data and licence

To its author: name the corpus here, with its licence and its speakers' consent. Share this model
only as far as those allow, and add a `license` to the header above.
"""


def model_card(
    task: Task,
    name: str,
    settings: Mapping[str, Any],
    metrics: Mapping[str, Mapping[str, Any]],
    warnings: Sequence[str],
    data: object,
    base: tuple[str, str | None] | None = None,
) -> str:
    """The text of `README.md`, with the header that the Hugging Face hub reads.

    `base` is the name and the commit, or the folder, of a pretrained model that isn't included.
    """
    header: dict[str, Any] = {"library_name": "sociolect", "tags": ["sociolect", *task.tags]}
    codes = map(language_code, getattr(data, "languages", None) or ())
    if languages := [code for code in codes if re.fullmatch("[a-z]{2,3}", code)]:
        header["language"] = languages
    packages = {section["class_path"].partition(".")[0] for section in settings.values()}
    own = ", ".join(f"`{p}`" for p in sorted(packages - {"lightning_modules", "datamodules"}))
    needs = [f"It needs its author's own code, which isn't here: {own}."] * bool(own)
    if base and base[1]:
        header["base_model"] = base[0]
        needs.append(f"It downloads `{base[0]}`, at the commit {base[1]}, under its own licence.")
    elif base:
        needs.append(
            "It needs the language model that it was made with, which isn't here. `export.json` "
            "has that model's folder; to use a copy, name it as `base_folder` in `config.yaml`."
        )
    scores = "None were recorded."
    if metrics:
        scores = f"{every_score(metrics).as_markdown()}\nThey hold for its own corpus alone."
    return _CARD.format(
        header=yaml.safe_dump(header, sort_keys=False),
        name=re.sub(r"[^\w.-]+", "-", name),
        purpose=task.purpose,
        version=version("sociolect"),
        usage=task.usage,
        needs="".join(f"\n{sentence}\n" for sentence in needs),
        scores="\n\n".join([scores, *warnings]),
        holds=task.holds,
    )

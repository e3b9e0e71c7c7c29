"""Show in a label model's card how to call it with transformers alone."""

import json

from sociolect.corpora import Conversation, Speaker, Utterance
from sociolect.corpora.privacy import AllowedValues
from sociolect.labels.items import Classes, Item
from sociolect.labels.windows import ItemWindows, text_pair
from sociolect.prediction.prompts import Cuts

_TURNS = (("first", "Have you seen the keys?"), ("second", "They are at home."))
_USAGE = """\
### With transformers alone

```python
from transformers import pipeline

classify = pipeline("text-classification", model="{{repository}}", top_k=None)
example = {example}
print(classify(example, truncation=True, max_length={max_tokens}))
```

"""


def example_conversation(cuts: Cuts, allowed_values: AllowedValues) -> Conversation:
    """Invent a two-utterance conversation, as the example input in a model card.

    Its speakers have a value for each attribute that the model's prompts state. `cuts` has those
    attributes, with the cut points of the numeric ones. For a categorical attribute,
    `allowed_values` has the values to choose from.
    """
    attributes = {}
    for name, cut_points in cuts.items():
        if cut_points:
            attributes[name] = str(cut_points[0])
        elif name == "gender":
            attributes[name] = "female"
        else:
            attributes[name] = min(allowed_values.get(name) or ["VALUE"])
    utterances = []
    for number, (speaker, text) in enumerate(_TURNS, start=1):
        words = tuple(text.split())
        no_languages = ("",) * len(words)
        utterances.append(Utterance(number, speaker, words, no_languages))
    speakers = {speaker: Speaker(speaker, attributes) for speaker, _ in _TURNS}
    return Conversation("example", tuple(utterances), speakers)


def pipeline_usage_section(windows: ItemWindows, classes: Classes, max_tokens: int) -> str:
    """Return the model card's section on calling the model with a transformers pipeline.

    `windows` must hold the invented dialogue from `example_conversation`. Its last utterance is the
    example input.
    """
    answer = windows.conversations["example"].utterances[-1]
    item = Item("example", answer.number, len(answer.words), answer.speaker)
    text, pair = text_pair(windows[item])
    example = {"text": text, "text_pair": pair} if pair else text
    code = _USAGE.format(example=json.dumps(example), max_tokens=max_tokens)
    return code + "\n".join(f"- {rule}" for rule in _input_rules(windows, classes))


def _input_rules(windows: ItemWindows, classes: Classes) -> list[str]:
    """Return the model card's sentences on how to build the `text` and `text_pair` inputs.

    They describe what `windows`, the builder of the model's inputs, does.
    """
    if classes.of_words:
        rules = ["The text is the utterance up to the word, without that word or punctuation."]
    else:
        rules = ["The text is the utterance."]
    prompter = windows.prompter
    if windows.context:
        rule = (
            f"`text_pair` has up to {windows.context} earlier utterances, from the oldest, and at "
            f"most the last {windows.context_words} words of each. "
        )
        if prompter:
            rule += "Each follows its speaker's letter and a colon."
        else:
            rule += (
                "`[EOT]` follows one if the next utterance is another speaker's, and `[EOU]` if it "
                "is the same speaker's. Leave `text_pair` out where nothing came before."
            )
        rules.append(rule)
    if not prompter:
        return rules
    rules.append(
        "`text_pair` ends with the prompt, which describes each speaker in view. Whoever says the "
        "text is A, the latest other speaker is B, and so on."
    )
    for name, cut_points in prompter.cuts.items():
        if cut_points:
            groups = ", ".join(prompter.wording[name].groups)
            limits = ", ".join(f"{cut:g}" for cut in cut_points)
            rules.append(f"The groups of {name} are {groups}. Their upper limits are {limits}.")
    return rules

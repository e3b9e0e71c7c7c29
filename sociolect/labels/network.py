"""Define a label model's network: a transformers classifier with a phrase-relevance head (LIL).

An export of it opens with `AutoModelForSequenceClassification`, and needs no code of ours. This
is what `LabelPredictor.standard_head` means. A model from before version 0.3 lacks it, and has the
switch task's `WindowNetwork` or `FaithfulNetwork`.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, relu
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from sociolect.errors import reporting_load_errors
from sociolect.prediction.encoders import reads_token_types
from sociolect.prediction.faithful import Collate, FaithfulLil
from sociolect.prediction.lil import Logits, Losses, masked_mean, weighted_cross_entropy
from sociolect.prediction.windows import WindowBatch


class ClassifierNetwork(nn.Module):
    """Classify a text with a transformers sequence classifier, and estimate phrases' relevance.

    The estimates come from the locally interpretable layer (LIL) of Ostapenko et al. (2022), which
    reads the classifier's last hidden states.
    """

    def __init__(self, encoder: PreTrainedModel, class_names: Sequence[str]) -> None:
        super().__init__()
        self.classifier = _build_classifier(encoder, class_names)
        self.lil_head = nn.Linear(encoder.config.hidden_size, len(class_names))

    @property
    def encoder(self) -> PreTrainedModel:
        """Return the classifier without its head."""
        return cast(PreTrainedModel, self.classifier.base_model)

    def forward(self, batch: WindowBatch) -> Logits:
        """Return each input's class logits, and an estimate of them with each phrase removed.

        The estimates come from the locally interpretable layer (LIL).
        """
        states, logits = _run_classifier(self.classifier, batch)
        with torch.autocast(states.device.type, enabled=False):
            window_state = masked_mean(states, batch.averaged[:, None])
            phrase_states = masked_mean(states, batch.phrase_mask)
            return Logits(logits, self.lil_head(relu(window_state) - relu(phrase_states)))


class FaithfulClassifierNetwork(FaithfulLil):
    """Classify a text with a sequence classifier, and learn the effect of removing each phrase.

    The head that estimates those effects, the locally interpretable layer (LIL), is trained on real
    removals. It needs a class's log odds from any mean of hidden states, which the classifier's own
    head doesn't give. So `head` is a linear probe here, which learns to copy the classifier.
    """

    def __init__(self, encoder: PreTrainedModel, class_names: Sequence[str]) -> None:
        super().__init__()
        self.classifier = _build_classifier(encoder, class_names)
        self._build_heads(len(class_names), reads_words=True)

    @property
    def encoder(self) -> PreTrainedModel:  # type: ignore[override]
        """Return the classifier without its head."""
        return cast(PreTrainedModel, self.classifier.base_model)

    def lil_parameters(self) -> list[nn.Parameter]:
        """List the weights of the phrase-relevance head (LIL) and of the linear probe it reads.

        Only LIL's loss trains them.
        """
        return [*self.lil_head.parameters(), *self.head.parameters()]

    def losses(
        self, batch: WindowBatch, collate: Collate, class_weights: Tensor | None = None
    ) -> Losses:
        """Return the classification loss, and the loss of the phrase-relevance head (LIL).

        LIL's is its error on the effect of removing phrases, plus that of the linear probe that
        learns to copy the classifier. `collate` makes a batch of the inputs with phrases removed.
        """
        states, logits = self._states_and_logits(batch)
        with torch.autocast(states.device.type, enabled=False):
            window_state = masked_mean(states.detach(), batch.averaged[:, None])[:, 0]
            probe_loss = cross_entropy(self.head(window_state), logits.detach().softmax(dim=-1))
        return Losses(
            prediction=weighted_cross_entropy(logits, batch.labels, class_weights),
            lil=self._lil_loss(batch, collate) + probe_loss,
        )

    def _states_and_logits(self, batch: WindowBatch) -> tuple[Tensor, Tensor]:
        return _run_classifier(self.classifier, batch)


def copy_known_classes(
    old: nn.Module, old_names: Sequence[str], new: nn.Module, new_names: Sequence[str]
) -> None:
    """Copy the weights of an old network into a new one, matching their classes by name.

    A class that only the new network has keeps its initial weights.
    """
    new_weights = new.state_dict()
    output_weights = {
        f"{layer}.{weight}" for layer in _output_layers(new) for weight in ("weight", "bias")
    }
    shared_names = [name for name in new_names if name in old_names]
    old_rows = [old_names.index(name) for name in shared_names]
    new_rows = [new_names.index(name) for name in shared_names]
    for name, weight in old.state_dict().items():
        if name in output_weights:
            new_weights[name][new_rows] = weight[old_rows]
        else:
            new_weights[name].copy_(weight)


def _output_layers(network: nn.Module) -> list[str]:
    """List the names of a network's linear layers that have an output for each class."""
    linear_layers = [
        name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)
    ]
    classifier_layers = [name for name in linear_layers if name.startswith("classifier.")]
    our_heads = [name for name in linear_layers if name in ("head", "lil_head")]
    return classifier_layers[-1:] + our_heads


def _build_classifier(encoder: PreTrainedModel, class_names: Sequence[str]) -> PreTrainedModel:
    """Wrap an encoder in its architecture's transformers sequence classifier, with a new head."""
    config = encoder.config
    config.id2label = dict(enumerate(class_names))
    config.label2id = {name: number for number, name in enumerate(class_names)}
    config.problem_type = "single_label_classification"
    with reporting_load_errors(
        f"a classifier of the {config.model_type} architecture", "model.encoder"
    ):
        classifier: PreTrainedModel = AutoModelForSequenceClassification.from_config(config)
    pretrained_layers = {layer for name, layer in encoder.named_modules() if "pooler" not in name}
    for name, layer in classifier.base_model.named_children():
        if name.startswith("pooler"):  # BERT's head reads it, and `load_encoder` has removed it
            setattr(encoder, name, layer)
    setattr(classifier, classifier.base_model_prefix, encoder)
    head_layers = [
        layer
        for layer in classifier.modules()
        if isinstance(layer, nn.Linear) and layer not in pretrained_layers
    ]
    # A small random layer before the last would blur the encoder's states, and slow the start.
    for layer in head_layers[:-1]:
        nn.init.eye_(layer.weight)
    config.architectures = [type(classifier).__name__]
    classifier.train()
    return classifier


def _run_classifier(classifier: PreTrainedModel, batch: WindowBatch) -> tuple[Tensor, Tensor]:
    """Run the classifier, and return each token's last state and the logits, in float32."""
    inputs = {"input_ids": batch.tokens, "attention_mask": batch.mask}
    if reads_token_types(classifier.config):
        inputs["token_type_ids"] = batch.token_types
    outputs = classifier(**inputs, output_hidden_states=True)
    return outputs.hidden_states[-1].float(), outputs.logits.float()

"""Train a TextCNN or an LSTM for a style kit, by the very steps that `fit` takes on one device."""

from collections.abc import Iterator
from itertools import count
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from sociolect.batching import dropout_seed, epoch_steps, seed_dropout
from sociolect.style.classifiers import Tuned
from sociolect.style.classifiers.networks import NetworkName
from sociolect.style.classifiers.neural import NeuralClassifier, build_vocabulary
from sociolect.style.documents import Documents, Sample
from sociolect.style.scores import confusion, macro_f1

Document = tuple[int, str, int]  # its number, its text and its style

WIDTH, DROPOUT, LEARNING_RATE, BATCH_SIZE = 64, 0.3, 4e-3, 16
_DOCUMENTS, _FEWEST_EPOCHS, _MOST_EPOCHS = 16_000, 3, 30  # the longest training: about so many


def numbered(documents: Documents) -> list[Document]:
    """Each document with its number, from 1, and its style."""
    return list(zip(count(1), documents.texts, documents.labels.tolist()))


def epoch_documents(sample: Sample, seed: int, epoch: int) -> list[Document]:
    """Equally many documents of each style, pooled afresh for each epoch."""
    return numbered(sample.balanced(np.random.default_rng([seed, epoch])))


def document_length(document: Document) -> int:
    """About how many words a document has."""
    return document[1].count(" ")


def classifier_loss(classifier: NeuralClassifier, texts: list[str], styles: Tensor) -> Tensor:
    """The mean cross-entropy of some documents."""
    logits = classifier(texts).float()
    return functional.cross_entropy(logits, styles.to(logits.device))


def tune_network(network: NetworkName, train: Sample) -> Tuned:
    """Find the best number of epochs on a held-out tenth, and then train for as many on all."""
    each_epoch = int(train.sizes.min()) * len(train.sizes)
    epochs = min(max(_DOCUMENTS // each_epoch, _FEWEST_EPOCHS), _MOST_EPOCHS)
    if divided := train.hold_out():
        texts, labels = divided[1].for_scoring
        scores = [
            macro_f1(confusion(labels, classifier.predict(texts), len(train.sizes)))
            for classifier in _after_each_epoch(network, divided[0], epochs)
        ]
        epochs = max(zip(scores, count(1)))[1]
    *_, classifier = _after_each_epoch(network, train, epochs)
    return Tuned(classifier.cpu(), {"epochs": epochs})


def _after_each_epoch(
    network: NetworkName, sample: Sample, epochs: int
) -> Iterator[NeuralClassifier]:
    """Train with Adam and a linear decay, on a GPU if there is one."""
    seed = sample.replies.settings.seed
    torch.manual_seed(seed)
    vocabulary = build_vocabulary(sample.texts)
    classifier = NeuralClassifier(network, vocabulary, len(sample.sizes), WIDTH, DROPOUT)
    if torch.accelerator.is_available():
        classifier.to(torch.accelerator.current_accelerator())
    device = next(classifier.parameters()).device
    optimizer = torch.optim.Adam(classifier.parameters(), LEARNING_RATE)
    each_epoch = ceil(int(sample.sizes.min()) * len(sample.sizes) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * each_epoch)
    for epoch in tqdm(range(epochs), network, unit="epoch", leave=False, disable=None):
        classifier.train()
        documents = epoch_documents(sample, seed, epoch)
        steps = epoch_steps(documents, document_length, BATCH_SIZE, seed=seed, epoch=epoch)
        for step, batch in enumerate(steps):
            seed_dropout(dropout_seed(seed, epoch, step), device)
            _, texts, styles = map(list, zip(*batch, strict=True))
            optimizer.zero_grad()
            classifier_loss(classifier, texts, torch.tensor(styles)).backward()
            optimizer.step()
            schedule.step()
        yield classifier

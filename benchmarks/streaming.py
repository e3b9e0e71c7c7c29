"""Time a run of the trees or of the stream model, on the longest conversation of a corpus.

Usage: python -m benchmarks.streaming RUN data/miami/chat

It is timed against quick.yaml's window model, on a conversation ten times as long, a word at a
time, and while explaining a boundary. Each time covers everything from words to probabilities.
"""

import sys
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from random import Random
from statistics import median, quantiles

from benchmarks.measuring import seconds_taken
from datamodules import SwitchWindows
from lightning_modules import WindowPredictor
from sociolect import Conversation, open_run, read_corpus
from sociolect.codeswitch.data.boundaries import Boundary, boundaries
from sociolect.codeswitch.explain.explainers import Explainer
from sociolect.inference.live import LivePredictor
from sociolect.messages import quiet_libraries
from sociolect.prediction.prompts import DEFAULT_WORDING, fit_attributes

WINDOW_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
N_WINDOWS = 256
N_LIVE_UTTERANCES = 150
N_ROUNDS = 3


def build_window_explainer(corpus: str, conversations: Collection[Conversation]) -> Explainer:
    """Build an untrained window model of quick.yaml's size, to time its predictions."""
    data = SwitchWindows(corpus=corpus, context=2, prompt="list")
    speakers = [
        speaker for conversation in conversations for speaker in conversation.speakers.values()
    ]
    data.cuts = fit_attributes(DEFAULT_WORDING, [], speakers, speakers)
    model = WindowPredictor(WINDOW_ENCODER, layers=6)
    model.configure_model()
    return model.eval().explainer(data)


def time_against_window_model(
    explainer: Explainer, window_explainer: Explainer, conversation: Conversation
) -> float:
    """Print each model's boundaries a second, and return the run's seconds for the conversation."""
    all_boundaries = _all_boundaries(conversation)
    sampled_boundaries = Random(0).sample(all_boundaries, N_WINDOWS)
    predict_with_run = partial(explainer.probabilities, conversation, all_boundaries)
    predict_with_windows = partial(window_explainer.probabilities, conversation, sampled_boundaries)

    predict_with_run()  # to warm up
    predict_with_windows()
    run_seconds = []
    window_seconds = []
    for _ in range(N_ROUNDS):
        run_seconds.append(seconds_taken(predict_with_run))
        window_seconds.append(seconds_taken(predict_with_windows))
    run_speed = len(all_boundaries) / median(run_seconds)
    window_speed = N_WINDOWS / median(window_seconds)
    print(
        f"Boundaries a second: this run {run_speed:.0f}, window {window_speed:.0f}; "
        f"{run_speed / window_speed:.1f} times"
    )
    return median(run_seconds)


def time_tenfold_length(explainer: Explainer, conversation: Conversation, seconds: float) -> None:
    """Print how many times longer than `seconds` a conversation takes when repeated ten times."""
    utterances = [
        replace(utterance, number=number)
        for number, utterance in enumerate(conversation.utterances * 10, start=1)
    ]
    repeated = replace(conversation, utterances=tuple(utterances))
    predict = partial(explainer.probabilities, repeated, _all_boundaries(repeated))
    ratio = seconds_taken(predict) / seconds
    n_words = len(_all_boundaries(conversation))
    print(f"Ten times {conversation.id}'s {n_words:,} words: {ratio:.1f} times the time")


def time_live_prediction(run: str, conversation: Conversation) -> None:
    """Print the median and the 95th percentile of the time that one word takes, live."""
    predictor = LivePredictor(run)
    milliseconds = []
    for utterance in conversation.utterances[:N_LIVE_UTTERANCES]:
        for word in utterance.words:
            seconds = seconds_taken(partial(predictor.add, utterance.speaker, word))
            milliseconds.append(1000 * seconds)
        predictor.end_utterance()
    percentile_95 = quantiles(milliseconds, n=20)[-1]
    print(f"Live: median {median(milliseconds):.0f} ms a word, 95% in {percentile_95:.0f}")


def time_explanation(explainer: Explainer, conversation: Conversation) -> None:
    """Print the time that explaining the last boundary takes, with 2 speakers and with 500."""
    last_boundary = _all_boundaries(conversation)[-1]

    def seconds_with(n_speakers: int) -> float:
        reassigned = _with_speakers_taking_turns(conversation, n_speakers)
        return seconds_taken(partial(explainer.removals, reassigned, last_boundary))

    seconds_with(n_speakers=2)  # to warm up
    seconds = seconds_with(n_speakers=2)
    ratio = seconds_with(n_speakers=500) / seconds
    print(f"Explaining a boundary: {seconds:.1f} s; {ratio:.1f} times that with 500 speakers")


def _all_boundaries(conversation: Conversation) -> list[Boundary]:
    """Return the boundary after each word of a conversation, with no switch labelled."""
    return boundaries(conversation, languages=())


def _with_speakers_taking_turns(conversation: Conversation, n_speakers: int) -> Conversation:
    """Return the conversation with its utterances given, in turn, to copies of one speaker."""
    utterances = [
        replace(utterance, speaker=f"P{index % n_speakers}")
        for index, utterance in enumerate(conversation.utterances)
    ]
    first_speaker = next(iter(conversation.speakers.values()))
    speakers = {
        utterance.speaker: replace(first_speaker, id=utterance.speaker) for utterance in utterances
    }
    return replace(conversation, utterances=tuple(utterances), speakers=speakers)


def main(run: str, corpus: str) -> None:
    """Print each of the benchmark's times and ratios."""
    conversations = read_corpus(corpus).conversations.values()
    longest = max(conversations, key=lambda conversation: len(_all_boundaries(conversation)))
    model, data = open_run(run).switch_model()
    explainer = model.explainer(data)
    window_explainer = build_window_explainer(corpus, conversations)

    seconds = time_against_window_model(explainer, window_explainer, longest)
    time_tenfold_length(explainer, longest, seconds)
    time_live_prediction(run, longest)
    time_explanation(explainer, longest)


if __name__ == "__main__":
    with quiet_libraries():
        main(*sys.argv[1:])

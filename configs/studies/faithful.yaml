# quick.yaml with the faithful LIL: do seeds agree on phrases when the phrase scores are accurate?
extends: quick.yaml
title: List prompts against none, on Bangor Miami, with the faithful LIL
extra: --model.faithful=true
tables:
  scores:
    title: Three MiniLM layers at context 2, after one epoch
    scores: [test/f1, test/average_precision, test/lil_correlation, test/distance_correlation]

# Four tiny runs on the bundled, made-up sample. They need no download.
title: List prompts against none, on the made-up sample
recipe: configs/codeswitch/sample.yaml --trainer.max_epochs=3
grid:
  prompt:
    none: --data.prompt=null
    List: --data.prompt=list
seeds: 2
baseline: {prompt: none}
agreement: {}

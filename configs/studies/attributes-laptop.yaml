# attributes.yaml for a laptop: 21 runs of three MiniLM layers, for one epoch at context 2.
extends: attributes.yaml
title: Leaving out one speaker attribute, on Bangor Miami, with a small encoder
recipe: [configs/codeswitch/quick.yaml, --model.layers=3, --trainer.max_epochs=1,
         --trainer.callbacks=callbacks.SwitchWriter]
grid:
  input:
    Partner: --data.prompt=partner
seeds: 3

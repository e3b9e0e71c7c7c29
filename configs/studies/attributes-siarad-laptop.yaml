# attributes-siarad.yaml for a laptop: 27 runs of the stream model, with prompts and no history.
extends: attributes-siarad.yaml
title: Leaving out one part of the questionnaire, on Siarad, with the stream model
recipe: [configs/codeswitch/stream-siarad.yaml, --data.history=false,
         --trainer.callbacks=callbacks.SwitchWriter]
grid:
  input:
    List: --data.prompt=list
seeds: 3

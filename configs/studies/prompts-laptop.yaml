# prompts.yaml for a laptop: 24 runs of three MiniLM layers for one epoch, all at one learning rate.
# The rows keep the paper's names, so that the report shows its figures beside ours.
extends: prompts.yaml
title: Speaker prompts on Bangor Miami, with a small encoder in place of XLM-R
recipe: [configs/codeswitch/quick.yaml, --model.layers=3, --trainer.max_epochs=1,
         --trainer.callbacks=callbacks.SwitchWriter]
grid:
  input:
    XLM-R: --data.prompt=null
    List: --data.prompt=list
    Sentence: --data.prompt=sentence
    Partner: --data.prompt=partner
  data.context: [1, 2]
seeds: 3
agreement: {data.context: 2}

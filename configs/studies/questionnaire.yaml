# The code-switching paper's question, on the 21 Miami conversations whose speakers all have a full
# questionnaire: five folds of a small encoder, at one learning rate, without prompts and with them.
title: What prompts with the questionnaire add, on Bangor Miami
recipe: [configs/codeswitch/quick.yaml, configs/codeswitch/miami-questionnaire.yaml,
         --model.layers=3, --trainer.callbacks=callbacks.SwitchWriter,
         "--data.split.train=[]",  # so the folds use only the paper's 21 held-out conversations
         --data.folds=5]
grid:
  prompt:
    none: --data.prompt=null
    List: --data.prompt=list
seeds: 1
evaluate: [test]
baseline: {prompt: none}

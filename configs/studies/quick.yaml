# Do List prompts help at an equal learning rate? Six runs on Bangor Miami, sized for a laptop.
title: List prompts against none, on Bangor Miami
recipe: [configs/codeswitch/quick.yaml, --model.layers=3, --trainer.max_epochs=1,
         --trainer.callbacks=callbacks.SwitchWriter]
grid:
  prompt:
    none: --data.prompt=null
    List: --data.prompt=list
seeds: 3
baseline: {prompt: none}
agreement: {}
tables:
  scores:
    title: Three MiniLM layers at context 2, after one epoch
    scores: [test/f1, test/accuracy, test/average_precision, validate/f1]

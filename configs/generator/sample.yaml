# A tiny generator from scratch on the bundled, made-up replies. It needs no download.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    layers: 1
    width: 48
    dropout: 0.0
    learning_rate: 1.0e-2
    style_learning_rate: 3.0e-2
    decoding:
      max_tokens: 16
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: sample/replies.csv
    kit: runs/kits/sample
    counterfactual_posts: 400
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 2
  log_every_n_steps: 10
  enable_model_summary: false
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

# A tiny model from scratch on the dialogue acts of the bundled, made-up sample. It needs no download.
model:
  class_path: lightning_modules.LabelPredictor
  init_args:
    encoder: sample/speller
    pretrained: false
    learning_rate: 2.0e-3
    faithful: true
data:
  class_path: datamodules.LabelWindows
  init_args:
    corpus: sample/acts.csv
    label: act
    prompt: list
    batch_size: 32
trainer:
  max_epochs: 12
  gradient_clip_val: 1.0
  log_every_n_steps: 10
  enable_model_summary: false

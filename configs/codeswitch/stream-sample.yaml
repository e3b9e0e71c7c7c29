# A tiny stream model from scratch on the bundled, made-up sample. It needs no download.
model:
  class_path: lightning_modules.StreamPredictor
  init_args:
    encoder: sample/encoder
    pretrained: false
    freeze_embeddings: false
    learning_rate: 2.0e-3
data:
  class_path: datamodules.SwitchStreams
  init_args:
    corpus: sample/chat
    speakers: sample/speakers.csv
    prompt: list
    max_tokens: 64
trainer:
  max_epochs: 4
  log_every_n_steps: 10
  enable_model_summary: false
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchBreakdown

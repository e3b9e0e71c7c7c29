# A tiny model from scratch on the bundled, made-up sample. It needs no download.
model:
  class_path: lightning_modules.WindowPredictor
  init_args:
    encoder: sample/encoder
    pretrained: false
    learning_rate: 2.0e-3
    schedule: linear
data:
  class_path: datamodules.SwitchWindows
  init_args:
    corpus: sample/chat
    speakers: sample/speakers.csv
    prompt: list
    context: 0
    resample: true
    batch_size: 32
    attributes:
      prefers:
        phrase: "between English and Spanish {they} {prefers|prefer} {value}"
      switches:
        phrase: "{they} {value} {switches|switch} languages"
trainer:
  max_epochs: 8
  gradient_clip_val: 1.0
  log_every_n_steps: 10
  enable_model_summary: false
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchExamples
    - class_path: callbacks.SwitchBreakdown

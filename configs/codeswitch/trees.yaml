# Gradient-boosted trees on conversation history features, on Bangor Miami. It downloads no model.
extends: configs/codeswitch/miami.yaml
model:
  class_path: lightning_modules.TreePredictor
data:
  class_path: datamodules.SwitchHistories
  init_args:
    per_utterance: 1  # as in the paper's published points
trainer:
  max_epochs: 1  # the trees grow in one step
  num_sanity_val_steps: 0
  enable_progress_bar: false
  enable_model_summary: false
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchBreakdown
    - class_path: callbacks.HistoryFamilies

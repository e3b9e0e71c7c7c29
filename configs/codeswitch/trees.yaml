# Gradient-boosted trees on the history of the talk, on Bangor Miami. It downloads no model.
model:
  class_path: lightning_modules.TreePredictor
data:
  class_path: datamodules.SwitchHistories
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/miami/chat
    split:  # the paper's; the other 35 conversations train
      val: [herring12, herring17, herring2, herring3, herring7, maria19, sastre3, zeledon13,
            zeledon2]
      test: [herring6, herring8, herring9, maria21, maria24, sastre10, sastre13, sastre2,
             sastre4, sastre8, zeledon11, zeledon4]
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

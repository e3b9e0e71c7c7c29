# The stream model on Bangor Miami, with history and no prompts: sized for a laptop's CPU.
model:
  class_path: lightning_modules.StreamPredictor
  init_args:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    layers: 3
    learning_rate: 2.0e-4
    next_word_weight: 0.3
    joint: true
    trees: 200
data:
  class_path: datamodules.SwitchStreams
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/miami/chat
    split:  # the paper's; the other 35 conversations train
      val: [herring12, herring17, herring2, herring3, herring7, maria19, sastre3, zeledon13,
            zeledon2]
      test: [herring6, herring8, herring9, maria21, maria24, sastre10, sastre13, sastre2,
             sastre4, sastre8, zeledon11, zeledon4]
    per_utterance: 1  # as in the paper's published points
trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchBreakdown
    - class_path: callbacks.HistoryFamilies

# quick.yaml with a LIL that is taught what removing a phrase does: sized for a laptop's CPU.
model:
  class_path: lightning_modules.WindowPredictor
  init_args:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    layers: 6
    freeze_embeddings: true
    learning_rate: 1.0e-4
    schedule: linear
    tune_threshold: true
    faithful: true
data:
  class_path: datamodules.SwitchWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/miami/chat
    split:  # the paper's; the other 35 conversations train
      val: [herring12, herring17, herring2, herring3, herring7, maria19, sastre3, zeledon13,
            zeledon2]
      test: [herring6, herring8, herring9, maria21, maria24, sastre10, sastre13, sastre2,
             sastre4, sastre8, zeledon11, zeledon4]
    prompt: list
    context: 2
    resample: true
    batch_size: 16
trainer:
  max_epochs: 2
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchExamples
    - class_path: callbacks.SwitchBreakdown

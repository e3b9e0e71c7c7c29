# The quick recipe on the Welsh-English Siarad corpus, split 60:20:20.
# Add siarad-questionnaire.yaml to describe the speakers in full.
model:
  class_path: lightning_modules.WindowPredictor
  init_args:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    layers: 6
    freeze_embeddings: true
    learning_rate: 1.0e-4
    schedule: linear
    tune_threshold: true
data:
  class_path: datamodules.SwitchWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/siarad/chat
    languages: [cym, eng]
    prompt: list
    context: 2
    resample: true
    batch_size: 16
tf32: true
trainer:
  precision: 32-true  # for mixed precision, add configs/trainer/gpu.yaml
  max_epochs: 2
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchExamples
    - class_path: callbacks.SwitchBreakdown

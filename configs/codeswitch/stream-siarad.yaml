# The stream model on the Welsh-English Siarad corpus, split 60:20:20.
# For prompts, add siarad-questionnaire.yaml and --data.prompt=list.
model:
  class_path: lightning_modules.StreamPredictor
  init_args:
    encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    layers: 2
data:
  class_path: datamodules.SwitchStreams
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/siarad/chat
    languages: [cym, eng]
    max_tokens: 256
    batch_size: 2
trainer:
  max_epochs: 1
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchBreakdown

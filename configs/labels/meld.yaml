# MELD's seven emotions (Poria et al. 2019), from its three CSV files, for a laptop's CPU.
model:
  class_path: lightning_modules.LabelPredictor
  init_args:
    encoder: distilbert/distilbert-base-uncased
    freeze_embeddings: true
    learning_rate: 6.0e-5
    monitor: weighted_f1  # MELD's usual score; almost half of its labels are neutral
data:
  class_path: datamodules.LabelWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/meld
    label: emotion
    context: 0
    max_tokens: 96
    batch_size: 32
trainer:
  max_epochs: 2
  val_check_interval: 0.5
  gradient_clip_val: 1.0

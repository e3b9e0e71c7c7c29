# Switchboard's dialogue acts, with half of a small English encoder: sized for a laptop's CPU.
model:
  class_path: lightning_modules.LabelPredictor
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    layers: 3
    freeze_embeddings: true
    learning_rate: 3.0e-4
data:
  class_path: datamodules.LabelWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    label: act
    min_count: 1000  # 19 acts, and one class for the rest
    folds: 10  # a tenth of the speakers are for validation, and a tenth for the test
    context: 2
    context_words: 4
    max_tokens: 96
    batch_size: 32
trainer:
  max_epochs: 1
  limit_train_batches: 4500  # four fifths of the training labels
  gradient_clip_val: 1.0

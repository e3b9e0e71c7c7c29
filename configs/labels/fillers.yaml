# Will this speaker say "um" or "uh" here? Switchboard, on held-out speakers, for a laptop's CPU.
# To see what the prompts add, fit it again with --data.prompt=null, and compare the runs.
model:
  class_path: lightning_modules.LabelPredictor
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    layers: 3
    freeze_embeddings: true
    learning_rate: 1.5e-4
    faithful: true
data:
  class_path: datamodules.LabelWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    label: variant
    variants: [um, uh]
    context: 0
    prompt: list
    attributes:
      birth_year: {role: adjective, groups: [oldest, older, younger, youngest]}
    leave_out: [dialect_area]  # with it, a prompt would all but identify the speaker
    max_tokens: 48
    batch_size: 32
trainer:
  max_epochs: 1
  gradient_clip_val: 1.0

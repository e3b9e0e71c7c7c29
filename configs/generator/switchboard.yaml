# Four gender-pair styles on Switchboard, from scratch: sized for a laptop's CPU.
# For a stronger style, use --strength 3 when generating.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    layers: 2
    width: 192
    vocabulary: 4000
    post_tokens: 24
    dropout: 0.0
    learning_rate: 3.0e-3
    style_learning_rate: 1.0e-2
    weight_decay: 0.1
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    kit: runs/kits/switchboard
    scheme: 4-way
    batch_size: 64
trainer:
  max_epochs: 3
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

# Four gender-pair styles on Switchboard, from distilgpt2. An epoch takes hours on a CPU.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    pretrained: distilbert/distilgpt2
    post_tokens: 32
    freeze_embeddings: true
    learning_rate: 2.0e-4
    decoding:
      temperature: 0.8
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    kit: runs/kits/switchboard
    scheme: 4-way
    batch_size: 16
trainer:
  max_epochs: 2
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

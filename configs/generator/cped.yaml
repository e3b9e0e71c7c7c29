# Four gender-pair styles on CPED's Chinese TV dialogues, from scratch.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    layers: 2
    width: 192
    vocabulary: 4000
    post_tokens: 32
    dropout: 0.2
    weight_decay: 0.1
    decoding:
      temperature: 0.8
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/cped
    columns:
      conversation: Dialogue_ID
      text: Utterance
    segmentation: jieba
    kit: runs/kits/cped
    scheme: 4-way
trainer:
  max_epochs: 6
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

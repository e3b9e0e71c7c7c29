# Four gender-pair styles on CPED's Chinese TV dialogues, from scratch.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    layers: 2
    width: 128
    vocabulary: 3000  # the corpus's characters, and only a few longer tokens
    post_tokens: 32
    dropout: 0.1
    learning_rate: 3.0e-3
    style_learning_rate: 1.0e-2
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
  max_epochs: 8
  check_val_every_n_epoch: 2
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

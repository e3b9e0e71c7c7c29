# The paper's model 1: 2 styles on PersonalDialog's first replies, from CDial-GPT. It needs a GPU.
# The paper gives no training or decoding settings, so these are ours.
model:
  class_path: lightning_modules.StyleGenerator
  init_args:
    pretrained: thu-coai/CDial-GPT_LCCC-base
    learning_rate: 6.0e-5
    style_learning_rate: 1.0e-3
    decoding:
      temperature: 0.7
      top_p: 0.9
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/personaldialog
    turns: first
    segmentation: given
    split: given
    kit: runs/kits/personaldialog
    scheme: 2-way
    batch_size: 128
tf32: true
trainer:
  precision: 32-true  # for mixed precision, add configs/trainer/gpu.yaml
  max_epochs: 2
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

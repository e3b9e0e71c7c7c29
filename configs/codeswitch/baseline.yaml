# The paper's baseline: XLM-R with no speaker prompt, on Bangor Miami. It needs a GPU.
# The paper tries contexts of 1, 2, 3 and 5.
extends: configs/codeswitch/miami.yaml
model:
  class_path: lightning_modules.WindowPredictor
  init_args:
    encoder: FacebookAI/xlm-roberta-base
    learning_rate: 1.0e-5
    weight_decay: 1.0e-3
data:
  class_path: datamodules.SwitchWindows
  init_args:
    prompt: null
    context: 5
    batch_size: 16
tf32: true
trainer:
  precision: 32-true  # for mixed precision, add configs/trainer/gpu.yaml
  max_epochs: 10
  gradient_clip_val: 1.0
  callbacks:
    - class_path: callbacks.SwitchWriter
    - class_path: callbacks.SwitchExamples
    - class_path: callbacks.SwitchBreakdown

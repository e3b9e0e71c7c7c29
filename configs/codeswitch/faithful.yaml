# quick.yaml with LIL trained on the real effect of removing a phrase: sized for a laptop's CPU.
extends: configs/codeswitch/quick.yaml
model:
  init_args:
    faithful: true

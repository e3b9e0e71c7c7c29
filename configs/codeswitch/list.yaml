# The paper's XLM-R with List prompts, on Bangor Miami. It needs a GPU.
# The paper tries contexts of 1, 2, 3 and 5.
extends: configs/codeswitch/baseline.yaml
model:
  init_args:  # at the paper's constant learning rate of 5e-5, XLM-R can collapse and stay at chance
    learning_rate: 2.0e-5
    schedule: linear
data:
  init_args:
    prompt: list

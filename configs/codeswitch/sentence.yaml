# The paper's XLM-R with Sentence prompts, on Bangor Miami. It needs a GPU.
extends: configs/codeswitch/list.yaml
data:
  init_args:
    prompt: sentence

# Four gender-pair styles on Switchboard, from a frozen English language model that is steered by
# each style's word counts. The fit only counts words, so it runs on any laptop.
model:
  class_path: lightning_modules.SteeredGenerator
  init_args:
    pretrained: HuggingFaceTB/SmolLM2-135M
    post_tokens: 64
    decoding:
      strength: 5
      steering: 1
      min_p: 0.003
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    kit: runs/kits/switchboard
    scheme: 4-way
    history: 2
    fluency_model: openai-community/gpt2
    max_scored: 1000
    counterfactual_posts: 250
    scored_while_fitting: 64
    posts_while_fitting: 8
    strengths: [0, 1, 2, 4, 6]
    strength_posts: 400
trainer:
  max_epochs: 1
  limit_train_batches: 1
  num_sanity_val_steps: 0
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

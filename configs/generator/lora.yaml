# Four gender-pair styles on Switchboard, from LoRA adapters on a frozen English language model.
# To steer it by word counts too, set model.decoding.steering to 1; that needs no more training.
model:
  class_path: lightning_modules.SteeredGenerator
  init_args:
    pretrained: HuggingFaceTB/SmolLM2-135M
    rank: 8
    post_tokens: 40
    learning_rate: 1.0e-3
    style_learning_rate: 1.0e-2
    decoding:
      steering: 0
      min_p: 0.01
data:
  class_path: datamodules.StylePairs
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    kit: runs/kits/switchboard
    scheme: 4-way
    history: 2
    fluency_model: openai-community/gpt2
    batch_size: 16
    max_scored: 1000
    counterfactual_posts: 250
    scored_while_fitting: 200
    posts_while_fitting: 0
    strength_posts: 400
trainer:
  max_epochs: 1
  limit_train_batches: 500  # a tenth of Switchboard, for a laptop; on a GPU, set it to null
  val_check_interval: 0.5
  num_sanity_val_steps: 0
  log_every_n_steps: 10
  callbacks:
    - class_path: callbacks.ReplyScores
    - class_path: callbacks.ReplyWriter

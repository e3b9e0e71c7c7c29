# styles.yaml for a laptop: three small generators from scratch. The corpus is not the paper's.
extends: styles.yaml
title: Replies in gender-pair styles, on Switchboard, beside the paper's on PersonalDialog
recipe: configs/generator/switchboard.yaml --data.max_scored=4000
grid:
  scheme:
    2-way: --data.scheme=2-way
    3-way: --data.scheme=3-way
    4-way: --data.scheme=4-way
seeds: 1

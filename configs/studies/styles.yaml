# The listener-identity paper's Tables 4 and 5: its three generators on PersonalDialog.
title: Replies in gender-pair styles, on PersonalDialog
grid:
  scheme:
    2-way: configs/generator/personaldialog-2way.yaml
    3-way: configs/generator/personaldialog-3way.yaml
    4-way: configs/generator/personaldialog-4way.yaml
seeds: 3
evaluate: [test]
tables:
  table-4:
    title: "Table 4: each scheme's generator"
    scores: [test/bleu, test/dist_1, test/acc, test/acc_2, test/pwp, test/pwr]
    paper:
      2-way: [3.94, 0.092, 76.47, 76.47, 41.44, 66.04]
      3-way: [3.58, 0.089, 48.00, null, 46.93, 69.15]
      4-way: [3.60, 0.089, 63.03, 84.00, 55.37, 63.05]
  table-5:
    title: "Table 5: the share of each style's pivots that each style's replies use"
    by: [style]
    only: {scheme: 4-way}
    scores: [test/pwr_of_mm, test/pwr_of_mf, test/pwr_of_fm, test/pwr_of_ff, test/pwr_of_male,
             test/pwr_of_female]
    paper:
      mm: [57.01, 51.24, 51.82, 46.09, 46.85, 39.07]
      mf: [58.60, 59.12, 63.13, 58.00, 46.85, 50.91]
      fm: [54.14, 55.66, 59.22, 55.87, 44.96, 45.90]
      ff: [68.79, 70.17, 72.63, 76.87, 57.56, 66.97]

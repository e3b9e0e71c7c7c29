# The code-switching paper's Tables 3, 4, 6 and 7, and its phrase agreement: 160 runs of XLM-R.
# To score on the paper's own points, add --extra configs/codeswitch/published.yaml.
title: Speaker prompts on Bangor Miami
grid:
  input:
    XLM-R: configs/codeswitch/baseline.yaml
    List: configs/codeswitch/list.yaml
    Sentence: configs/codeswitch/sentence.yaml
    Partner: configs/codeswitch/partner.yaml
  data.context: [1, 2, 3, 5]
seeds: 10
baseline: {input: XLM-R}
agreement: {data.context: 5}
keep_checkpoints: false  # they would take a terabyte
tables:
  table-3:
    title: "Table 3: each input, over all contexts"
    by: [input]
    scores: &main [validate/accuracy, validate/f1, test/accuracy, test/f1]
    paper:
      XLM-R: [70.3, 57.3, 72.0, 59.1]
      List: [77.6, 61.5, 79.7, 63.2]
      Sentence: [78.1, 61.8, 79.5, 63.0]
      Partner: [78.3, 62.1, 79.4, 62.2]
  table-4:
    title: "Table 4: each context, over all prompts"
    by: [data.context, input]
    merge: {SP-XLMR: [List, Sentence, Partner]}
    scores: *main
    paper:
      1, XLM-R: [66.4, 54.0, 69.5, 56.5]
      1, SP-XLMR: [76.9, 60.5, 78.8, 60.7]
      2, XLM-R: [70.3, 57.2, 71.8, 58.7]
      2, SP-XLMR: [77.9, 61.5, 79.6, 62.9]
      3, XLM-R: [71.4, 58.2, 72.4, 59.8]
      3, SP-XLMR: [78.6, 62.2, 80.0, 63.6]
      5, XLM-R: [73.1, 59.8, 74.2, 61.2]
      5, SP-XLMR: [78.7, 63.1, 79.7, 63.9]
  table-6:
    title: "Table 6: every model on the validation set"
    scores: [validate/accuracy, validate/f1, validate/recall, validate/precision]
    paper:
      List, 1: [75.9, 60.1, 72.3, 51.5]
      List, 2: [77.4, 60.9, 70.4, 53.8]
      List, 3: [78.3, 62.0, 71.0, 55.3]
      List, 5: [78.9, 63.1, 72.1, 56.4]
      Partner, 1: [77.4, 61.1, 70.6, 54.1]
      Partner, 2: [78.3, 61.8, 70.4, 55.2]
      Partner, 3: [78.7, 62.6, 71.2, 55.9]
      Partner, 5: [78.8, 62.9, 71.7, 56.2]
      Sentence, 1: [77.5, 60.5, 68.9, 54.2]
      Sentence, 2: [77.9, 61.6, 71.0, 54.6]
      Sentence, 3: [78.2, 62.1, 69.5, 56.3]
      Sentence, 5: [78.2, 63.2, 74.5, 55.1]
      XLM-R, 1: [66.4, 54.0, 78.9, 41.3]
      XLM-R, 2: [70.3, 57.2, 79.0, 45.2]
      XLM-R, 3: [71.4, 58.2, 79.6, 46.0]
      XLM-R, 5: [73.1, 59.8, 79.9, 48.0]
  table-7:
    title: "Table 7: every model on the test set"
    scores: [test/accuracy, test/f1, test/recall, test/precision]
    paper:
      List, 1: [78.9, 61.4, 66.7, 57.2]
      List, 2: [79.7, 63.0, 68.5, 58.4]
      List, 3: [80.0, 64.0, 70.4, 58.8]
      List, 5: [80.2, 64.3, 70.9, 59.0]
      Partner, 1: [78.5, 59.8, 63.5, 57.0]
      Partner, 2: [79.4, 62.4, 67.8, 58.1]
      Partner, 3: [80.0, 63.5, 69.0, 58.9]
      Partner, 5: [79.5, 62.9, 69.2, 58.1]
      Sentence, 1: [79.0, 60.9, 65.9, 57.5]
      Sentence, 2: [79.6, 63.4, 70.4, 57.9]
      Sentence, 3: [80.0, 63.4, 69.4, 58.6]
      Sentence, 5: [79.4, 64.4, 74.2, 57.3]
      XLM-R, 1: [69.5, 56.5, 78.7, 44.3]
      XLM-R, 2: [71.8, 58.7, 79.7, 46.7]
      XLM-R, 3: [72.4, 59.8, 81.3, 47.4]
      XLM-R, 5: [74.2, 61.2, 80.9, 49.5]

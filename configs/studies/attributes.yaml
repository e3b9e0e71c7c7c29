# The code-switching paper's Table 5: leave one speaker attribute out. 140 runs of XLM-R.
# It needs the training speakers' answers in miami/speakers.csv. Without those, the rows for
# language, mixing and country are skipped.
title: Leaving out one speaker attribute, on Bangor Miami
grid:
  input:
    Partner: configs/codeswitch/partner.yaml
    Sentence: configs/codeswitch/sentence.yaml
  without:
    nothing: []
    language: --data.leave_out=[prefers]
    mixing: --data.leave_out=[switches]
    country: --data.leave_out=[country_language]
    order: --data.leave_out=[order]
    gender: --data.leave_out=[gender]
    # The authors' table has an age_group too. Naming it here lets your table omit that column.
    age: --data.leave_out=[age,age_group] --data.attributes.age_group={}
extra: configs/codeswitch/miami-questionnaire.yaml
seeds: 10
evaluate: [validate]
baseline: {without: nothing}
keep_checkpoints: false
tables:
  table-5:
    title: "Table 5: validation scores without each attribute"
    scores: [validate/accuracy, validate/f1]
    paper:
      Partner, nothing: [78.9, 62.9]
      Partner, language: [76.9, 62.7]
      Partner, mixing: [77.8, 63.2]
      Partner, country: [79.0, 63.5]
      Partner, order: [78.9, 63.1]
      Partner, gender: [78.0, 63.0]
      Partner, age: [77.5, 62.6]
      Sentence, nothing: [78.2, 63.2]
      Sentence, language: [77.7, 62.9]
      Sentence, mixing: [78.9, 63.6]
      Sentence, country: [78.4, 63.2]
      Sentence, order: [78.4, 63.2]
      Sentence, gender: [77.6, 62.7]
      Sentence, age: [79.1, 63.4]

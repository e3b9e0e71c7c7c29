# Table 5's method on Siarad, where every speaker has a questionnaire. 180 runs of XLM-R.
title: Leaving out one part of the questionnaire, on Siarad
recipe:
  - configs/codeswitch/partner.yaml
  - --data.corpus=${oc.env:SOCIOLECT_DATA,data}/siarad/chat
  - --data.languages=[cym,eng]
  - --data.split=null
grid:
  input:
    Partner: --data.prompt=partner
    Sentence: --data.prompt=sentence
  without:
    nothing: []
    ability: --data.leave_out=[welsh_ability,english_ability]
    upbringing: --data.leave_out=[welsh_since,english_since,mother_spoke,father_spoke]
    contacts: --data.leave_out=[contact1,contact2,contact3]
    mixing: --data.leave_out=[i_separate]
    identity: --data.leave_out=[nat_id]
    order: --data.leave_out=[order]
    gender: --data.leave_out=[gender]
    age: --data.leave_out=[age]
extra: configs/codeswitch/siarad-questionnaire.yaml
seeds: 10
evaluate: [validate]
baseline: {without: nothing}
keep_checkpoints: false
tables:
  table-5:
    title: Validation scores without each part
    scores: [validate/accuracy, validate/f1]

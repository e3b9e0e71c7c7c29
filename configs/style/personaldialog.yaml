# For `styles`: the paper's setting, each Weibo dialogue's first reply, by gender.
# Another attribute to try: province, with schemes: [speaker].
data:
  corpus: ${oc.env:SOCIOLECT_DATA,data}/personaldialog
  speakers: null
  attribute: gender
  turns: first
  segmentation: given
  split: given

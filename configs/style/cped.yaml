# For `styles`: every turn of CPED's Chinese TV dialogues, by gender. It also has age.
data:
  corpus: ${oc.env:SOCIOLECT_DATA,data}/cped
  speakers: null
  columns:
    conversation: Dialogue_ID
    text: Utterance
  attribute: gender
  turns: all
  segmentation: jieba
  split: conversation

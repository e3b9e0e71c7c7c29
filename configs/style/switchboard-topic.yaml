# For `styles`: Switchboard by gender, with each call's assigned topic held fixed in the listener
# contrast, and without the transcribers' punctuation.
data:
  corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
  speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
  conversations: ${oc.env:SOCIOLECT_DATA,data}/switchboard/conversations.csv
  punctuation: false
controls: [topic]
classifiers: [bow, fasttext]
permutations: 1999

# For `fit`: the TextCNN by itself, on Switchboard. Add cped.yaml or personaldialog.yaml
# after it for that corpus.
model:
  class_path: lightning_modules.StyleClassifier
  init_args:
    network: textcnn
data:
  class_path: datamodules.StyleDocuments
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
    speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
    scheme: 4-way
trainer:
  max_epochs: 6
  callbacks:
    - class_path: callbacks.StyleWriter

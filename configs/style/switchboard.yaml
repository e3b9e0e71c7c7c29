# For `styles`: every turn of the Switchboard phone calls, by gender.
# Other attributes to try: dialect_area, and birth_year for age groups.
data:
  corpus: ${oc.env:SOCIOLECT_DATA,data}/switchboard/utterances.csv.gz
  speakers: ${oc.env:SOCIOLECT_DATA,data}/switchboard/speakers.csv
  attribute: gender
  turns: all
  segmentation: words
  split: conversation

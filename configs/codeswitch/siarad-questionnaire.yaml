# Add to siarad.yaml, to describe speakers by their questionnaire answers, as the corpus codes them.
# docs/code-switching.md describes the table.
data:
  init_args:
    speakers: ${oc.env:SOCIOLECT_DATA,data}/siarad/speakers.csv
    attributes:
      nat_id:
        phrase: "{they} {identifies|identify} as {value}"
        values: {W: Welsh, E: English, B: British, O: other}
      welsh_since:
        phrase: "{they} learnt Welsh {value}"
        values: &since
          "< 2": as a baby
          "< 4": as a toddler
          primary: in primary school
          secondary: in secondary school
          adult: as an adult
          unavailable: null
      english_since:
        phrase: "{they} learnt English {value}"
        values: *since
      welsh_ability:
        phrase: "{they} {speaks|speak} {value} Welsh"
        values: &ability {fully: fluent, fairly: fair, basic: basic, NA: null}
      english_ability:
        phrase: "{they} {speaks|speak} {value} English"
        values: *ability
      mother_spoke:
        phrase: "{they} heard {value} from mother"
        values: &languages
          {W: Welsh, E: English, WE: both, O: another language, NA9: null, blank: null}
      father_spoke:
        phrase: "{they} heard {value} from father"
        values: *languages
      contact1:
        phrase: "{they} {uses|use} {value} with a first contact"
        values: *languages
      contact2:
        phrase: "{they} {uses|use} {value} with a second contact"
        values: *languages
      contact3:
        phrase: "{they} {uses|use} {value} with a third contact"
        values: *languages
      i_separate:
        phrase: "{they} {value} {keeps|keep} the languages separate"
        values: {"1": never, "2": rarely, "3": sometimes, "4": mostly, "5": always}

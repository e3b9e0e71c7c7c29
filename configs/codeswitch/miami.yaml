# Bangor Miami with the code-switching paper's split. It has no model: the Miami recipes extend it.
data:
  class_path: datamodules.SwitchWindows
  init_args:
    corpus: ${oc.env:SOCIOLECT_DATA,data}/miami/chat
    split:  # the other 35 conversations are for training
      val: [herring12, herring17, herring2, herring3, herring7, maria19, sastre3, zeledon13,
            zeledon2]
      test: [herring6, herring8, herring9, maria21, maria24, sastre10, sastre13, sastre2,
             sastre4, sastre8, zeledon11, zeledon4]

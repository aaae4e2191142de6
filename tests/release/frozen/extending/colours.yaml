reward:
  - class_path: paracap.rewards.ParagraphReward
  - class_path: my_lab.rewards.ColourReward
    init_args:
      weight: 0.1

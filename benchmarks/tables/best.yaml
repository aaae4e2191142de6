title: The strongest recipe from scratch
columns: [cider, bleu4, chair_i, chair_recall]
rows:
  tdc: tdc
  best: best
  best, at the training length:
    recipe: best
    decoding: {min_paragraph_words: 62, max_paragraph_words: 62}
claims:
  - {row: best, beats: tdc, metrics: [cider, bleu4, chair_i]}

title: "Bypass, Table 4: sentence level, ablations"
benchmark: stanford
columns: [sentence_meteor, sentence_cider, sentence_bleu4, sentence_bleu3, sentence_bleu2, sentence_bleu1]
figure: by_position
rows:
  Baseline:
    recipe: baseline
    published:
      sentence_meteor: 9.11
      sentence_cider: 71.39
      sentence_bleu4: 3.87
      sentence_bleu3: 6.79
      sentence_bleu2: 11.99
      sentence_bleu1: 22.79
  Baseline + TimeNorm:
    recipe: baseline_timenorm
    published:
      sentence_meteor: 8.95
      sentence_cider: 70.53
      sentence_bleu4: 3.74
      sentence_bleu3: 6.62
      sentence_bleu2: 11.80
      sentence_bleu1: 22.71
  Bypass:
    recipe: bypass_xe
    published:
      sentence_meteor: 9.32
      sentence_cider: 71.93
      sentence_bleu4: 3.84
      sentence_bleu3: 6.95
      sentence_bleu2: 12.30
      sentence_bleu1: 23.51
  Baseline + incremental:
    recipe: baseline_incremental
    published:
      sentence_meteor: 9.91
      sentence_cider: 64.80
      sentence_bleu4: 3.36
      sentence_bleu3: 6.31
      sentence_bleu2: 11.68
      sentence_bleu1: 23.23
  Bypass + incremental:
    recipe: bypass_incremental
    published:
      sentence_meteor: 10.15
      sentence_cider: 71.64
      sentence_bleu4: 3.99
      sentence_bleu3: 7.20
      sentence_bleu2: 12.76
      sentence_bleu1: 24.24
  Bypass + replacement:
    recipe: bypass
    published:
      sentence_meteor: 10.48
      sentence_cider: 73.07
      sentence_bleu4: 3.94
      sentence_bleu3: 7.09
      sentence_bleu2: 12.65
      sentence_bleu1: 24.44
# The paper takes METEOR and CIDEr* for coherence, and BLEU for accuracy.
claims:
  - row: Baseline + TimeNorm
    scores_below: Baseline
    metrics: [sentence_meteor, sentence_cider, sentence_bleu4, sentence_bleu1]
  - row: Bypass
    beats: Baseline + TimeNorm
    metrics: [sentence_meteor, sentence_cider, sentence_bleu4, sentence_bleu1]
  - {row: Bypass + replacement, beats: Bypass + incremental, metrics: [sentence_meteor, sentence_cider]}
  - {row: Bypass + incremental, beats: Bypass + replacement, metrics: [sentence_bleu4]}

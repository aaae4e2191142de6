title: "Bypass, Table 3: paragraph level, ablations"
benchmark: stanford
columns: [meteor, cider, bleu1, bleu4]
rows:
  Baseline:
    recipe: baseline
    published: {meteor: 15.48, cider: 16.40, bleu1: 38.83, bleu4: 8.34}
  Baseline + TimeNorm:
    recipe: baseline_timenorm
    published: {meteor: 15.39, cider: 17.01, bleu1: 38.73, bleu4: 8.30}
  Bypass:
    recipe: bypass_xe
    published: {meteor: 15.77, cider: 18.35, bleu1: 40.23, bleu4: 8.65}
  Baseline + incremental:
    recipe: baseline_incremental
    published: {meteor: 17.36, cider: 18.51, bleu1: 39.86, bleu4: 8.46}
  Bypass + incremental:
    recipe: bypass_incremental
    published: {meteor: 17.11, cider: 20.74, bleu1: 41.14, bleu4: 9.10}
  Bypass + replacement:
    recipe: bypass
    published: {meteor: 17.27, cider: 26.04, bleu1: 40.75, bleu4: 9.05}
claims:
  - {row: Bypass, beats: Baseline, metrics: [meteor, cider, bleu1, bleu4]}
  - {row: Bypass + incremental, beats: Baseline + incremental, metrics: [cider, bleu1, bleu4]}
  - {row: Bypass + replacement, beats: Bypass, metrics: [cider]}
  - {row: Bypass + replacement, beats: Bypass + incremental, metrics: [cider]}
  - {row: Bypass, repeats_less_than: Baseline, metrics: [immediate_repetition]}
  - {row: Bypass + replacement, repeats_less_than: Bypass, metrics: [delayed_repetition]}
  - {row: Bypass + replacement, repeats_less_than: Baseline, metrics: [delayed_repetition]}

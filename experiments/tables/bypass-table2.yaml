title: "Bypass, Table 2: paragraph level, against other methods"
benchmark: stanford
columns: [meteor, cider, bleu1, bleu4]
rows:
  Image-Flat:
    recipe: image_flat
    published: {meteor: 12.82, cider: 11.06, bleu1: 34.04, bleu4: 7.71}
  Up-Down:
    recipe: updown
    decoding: {trigram_penalty: 0}
    published: {meteor: 13.66, cider: 12.89, bleu1: 32.78, bleu4: 6.89}
  Regions-Hierarchical:
    recipe: regions_hierarchical
    published: {meteor: 15.95, cider: 13.52, bleu1: 41.90, bleu4: 8.69}
  TDC: # Table 2 lists it under cross-entropy
    recipe: updown
    decoding: {trigram_penalty: 2}
    published: {meteor: 15.63, cider: 23.96, bleu1: 37.29, bleu4: 8.98}
  Bypass:
    recipe: bypass_xe
    published: {meteor: 15.77, cider: 18.35, bleu1: 40.23, bleu4: 8.65}
  Up-Down + self-critical:
    recipe: updown_self_critical
    decoding: {trigram_penalty: 0}
    published: {meteor: 13.63, cider: 13.77, bleu1: 29.67, bleu4: 5.88}
  Bypass + replacement:
    recipe: bypass
    published: {meteor: 17.27, cider: 26.04, bleu1: 40.75, bleu4: 9.05}
claims:
  - {row: Bypass, beats: Image-Flat, metrics: [cider, bleu4]}
  - {row: Bypass, beats: Up-Down, metrics: [cider, bleu4]}
  - {row: Regions-Hierarchical, beats: Bypass, metrics: [meteor, bleu1]}
  - {row: Bypass, beats: Regions-Hierarchical, metrics: [cider]}
  - {row: TDC, beats: Up-Down, metrics: [cider]}
  - {row: Bypass, beats: TDC, metrics: [bleu1]}
  - {row: Bypass + replacement, beats: Bypass, metrics: [cider]}
  - {row: TDC, repeats_less_than: Up-Down, metrics: [immediate_repetition]}
  - row: Bypass + replacement
    repeats_less_than: Up-Down
    metrics: [immediate_repetition, delayed_repetition]

benchmark: stanford
columns: [sentence_meteor, sentence_cider, sentence_bleu4, sentence_bleu1]
figure: by_position
rows:
  TDC:
    recipe: updown
    decoding: {trigram_penalty: 2}
    published: {sentence_cider: 72.20}
  Up-Down:
    recipe: updown
    decoding: {trigram_penalty: 0}
  Bypass: bypass_xe
  Bypass + replacement: bypass
claims:
  - {row: Bypass + replacement, beats: TDC, metrics: [sentence_meteor, sentence_cider]}
  - {row: Bypass + replacement, repeats_less_than: TDC, metrics: [delayed_repetition]}

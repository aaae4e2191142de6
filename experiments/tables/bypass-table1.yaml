title: "Bypass, Table 1: sentence level, against other methods"
benchmark: stanford
columns: [sentence_meteor, sentence_cider, sentence_bleu4, sentence_bleu3, sentence_bleu2, sentence_bleu1]
figure: by_position
rows:
  TDC: # Table 2 lists it under cross-entropy
    recipe: updown
    decoding: {trigram_penalty: 2}
    published:
      sentence_meteor: 8.81
      sentence_cider: 72.20
      sentence_bleu4: 3.82
      sentence_bleu3: 6.47
      sentence_bleu2: 11.17
      sentence_bleu1: 21.39
  TEB:
    recipe: teb
    note: Our bank reaches the words, and is TF-IDF in place of doc2vec. The published row's could not affect them.
    published:
      sentence_meteor: 8.10
      sentence_cider: 66.10
      sentence_bleu4: 3.63
      sentence_bleu3: 6.07
      sentence_bleu2: 10.50
      sentence_bleu1: 19.84
  ParaCNN:
    recipe: paracnn
    note: It follows the released code's convolutional variant, with a stop head added.
    published:
      sentence_meteor: 8.52
      sentence_cider: 61.06
      sentence_bleu4: 3.89
      sentence_bleu3: 6.87
      sentence_bleu2: 12.11
      sentence_bleu1: 23.11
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
  - {row: Bypass + replacement, beats: TDC, metrics: [sentence_meteor, sentence_cider]}
  - {row: Bypass + replacement, beats: ParaCNN, metrics: [sentence_bleu4, sentence_bleu1]}
  - {row: Bypass + replacement, repeats_less_than: TDC, metrics: [delayed_repetition]}

title: "Bypass, Table 2: paragraph level, against other methods"
benchmark: stanford
columns: [meteor, cider, bleu1, bleu4]
rows:
  Sentence-Concat:
    recipe: sentence_concat
    published: {meteor: 12.05, cider: 6.82, bleu1: 31.11, bleu4: 3.98}
    note: A stand-in. It learns from the paragraphs' sentences, and the published row from COCO's captions.
  Template:
    recipe: template
    published: {meteor: 14.31, cider: 12.15, bleu1: 37.47, bleu4: 7.38}
    note: A stand-in, over the captions of our DenseCap-Concat, and with parsing patterns of our own.
  DenseCap-Concat:
    recipe: densecap_concat
    published: {meteor: 12.66, cider: 12.51, bleu1: 33.18, bleu4: 4.54}
    note: A stand-in. It learns from the paragraphs' phrases, and the published row from region captions.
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
  RTT-GAN:
    recipe: rtt_gan
    published: {meteor: 18.39, cider: 20.36, bleu1: 42.06, bleu4: 9.21}
    note: The published row had COCO's captions too; without them it has CIDEr 16.87. Ours attends to phrases only if the store has them.
  TEB:
    recipe: teb
    published: {meteor: 15.11, cider: 22.13, bleu1: 35.90, bleu4: 8.44}
    note: Our bank reaches the words, and is TF-IDF in place of doc2vec. The published row's could not affect them.
  ParaCNN:
    recipe: paracnn
    published: {meteor: 14.96, cider: 18.77, bleu1: 37.37, bleu4: 7.69}
    note: It follows the released code's convolutional variant, with a stop head added.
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
  - {row: Bypass + replacement, beats: RTT-GAN, metrics: [cider]}
  - {row: RTT-GAN, beats: Bypass + replacement, metrics: [meteor, bleu1, bleu4]}
  - {row: TDC, repeats_less_than: Up-Down, metrics: [immediate_repetition]}
  - row: Bypass + replacement
    repeats_less_than: Up-Down
    metrics: [immediate_repetition, delayed_repetition]

title: "CAE-LSTM, Table 1: against other methods"
benchmark: stanford
columns: [cider, meteor, bleu4]
rows:
  Image-Flat:
    recipe: image_flat
    published: {cider: 11.06, meteor: 12.82, bleu4: 7.71}
  Regions-Hierarchical:
    recipe: regions_hierarchical
    published: {cider: 13.52, meteor: 15.95, bleu4: 8.69}
  RTT-GAN:
    recipe: rtt_gan
    published: {cider: 20.36, meteor: 18.39, bleu4: 9.21}
    note: The published row had COCO's captions too; without them it has CIDEr 16.87. Ours attends to phrases only if the store has them.
  CapG-RevG:
    recipe: capg_revg
    published: {cider: 20.93, meteor: 18.62, bleu4: 9.43}
    note: Its sizes are recalled from the paper, unchecked, and the form of its latent is our own.
  LSTM-ATT:
    recipe: lstm_att
    published: {cider: 20.17, meteor: 17.72, bleu4: 8.72}
  CAE-LSTM:
    recipe: cae_lstm
    published: {cider: 25.15, meteor: 18.82, bleu4: 9.67}
claims:
  - {row: Regions-Hierarchical, beats: Image-Flat, metrics: [cider, meteor, bleu4]}
  - {row: LSTM-ATT, beats: Regions-Hierarchical, metrics: [cider, meteor, bleu4]}
  - {row: CAE-LSTM, beats: LSTM-ATT, metrics: [cider, meteor, bleu4]}
  - {row: CAE-LSTM, beats: RTT-GAN}
  - {row: CAE-LSTM, beats: CapG-RevG}
  - {row: CAE-LSTM, repeats_less_than: LSTM-ATT, metrics: [repeated_trigrams]}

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
  - {row: CAE-LSTM, repeats_less_than: LSTM-ATT, metrics: [repeated_trigrams]}

title: "CAE-LSTM, Fig. 5: ablations"
benchmark: stanford
columns: [cider, meteor, bleu4]
figure: gains
# The first row and the last are those of Table 1. The others are published only as a picture.
rows:
  LSTM-ATT:
    recipe: lstm_att
    published: {cider: 20.17, meteor: 17.72, bleu4: 8.72}
  CE:
    recipe: cae_encoder
  CE+RL:
    recipe: cae_lstm_xe
  CE+RL+SC:
    recipe: cae_lstm
    published: {cider: 25.15, meteor: 18.82, bleu4: 9.67}
claims:
  - {row: CE, beats: LSTM-ATT, metrics: [cider, meteor, bleu4]}
  - {row: CE+RL, beats: CE, metrics: [cider, meteor, bleu4]}
  - {row: CE+RL+SC, beats: CE+RL, metrics: [cider, meteor, bleu4, coverage]}
  - {row: CE+RL+SC, repeats_less_than: LSTM-ATT, metrics: [repeated_trigrams]}

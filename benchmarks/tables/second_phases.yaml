title: The second phases
columns: [cider, meteor, bleu4, immediate_repetition, delayed_repetition, chair_i, chair_recall, sentences]
rows:
  bypass_xe: bypass_xe
  bypass: bypass
  bypass_incremental: bypass_incremental
  bypass_plus: {recipe: bypass_plus, start: bypass_xe}
  cae_lstm_xe: cae_lstm_xe
  cae_lstm: cae_lstm
  best: {recipe: best, start: updown} # whose training under small is that of best's first phase
claims:
  - {row: bypass, beats: bypass_xe, metrics: [cider, meteor, bleu4, chair_i]}
  - {row: bypass_incremental, beats: bypass_xe, metrics: [cider]}
  - {row: bypass, beats: bypass_incremental, metrics: [cider, delayed_repetition]}
  - {row: cae_lstm, beats: cae_lstm_xe, metrics: [cider, meteor, bleu4, coverage]}

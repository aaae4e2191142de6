title: Bypass's second phase
columns: [cider, bleu4, immediate_repetition, delayed_repetition]
rows:
  Start:
    recipe: bypass_plus
    settings: {reward: null}
  bypass_plus:
    recipe: bypass_plus
    start: Start
    checkpoint: last
claims:
  - {row: bypass_plus, beats: Start}

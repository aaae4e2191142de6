# An overlay after small, for about 2,000 paragraphs: more epochs, and a slower decay.
model:
  init_args:
    lr_decay: 0.8
    lr_decay_epochs: 6
decoding:
  max_paragraph_words: 60
trainer:
  max_epochs: 20
self_critical:
  epochs: 3

# An overlay that shrinks any from-scratch recipe to what two CPU cores can train: -c bypass -c small
model:
  init_args:
    hidden_size: 128
    embedding_size: 128
    region_size: 128
    dropout: 0.2
    learning_rate: 4.0e-3
    lr_decay: 0.6
    lr_decay_epochs: 2
data:
  batch_size: 20
  # Small models write short sentences, and six of them fall short of a Stanford paragraph.
  # So the cap that binds is in words.
  max_sentences: 8
decoding:
  max_paragraph_words: 62
trainer:
  # On 7,000 paragraphs the validation loss is flat by then. Fewer paragraphs need more epochs.
  max_epochs: 8
  check_val_every_n_epoch: 2
  num_sanity_val_steps: 0
self_critical:
  epochs: 2
  # Cool samples repeat themselves as greedy text does, and several of them steady the gradient.
  learning_rate: 5.0e-4
  samples: 4
  temperature: 0.35
  length_limits: true

# An overlay that shrinks any recipe to what two CPU cores can train: -c bypass -c small
model:
  init_args:
    hidden_size: 128
    embedding_size: 128
    region_size: 128
    dropout: 0.3
    learning_rate: 3.0e-3
data:
  batch_size: 20
trainer:
  max_epochs: 24
self_critical:
  epochs: 8
  learning_rate: 3.0e-4

# Up-Down, then self-critical training, with no trigram penalty (Table 2 of the Bypass paper).
model:
  class_path: paracap.models.UpDown
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.5
    learning_rate: 5.0e-4
data:
  batch_size: 10
trainer:
  max_epochs: 30
reward:
  class_path: paracap.rewards.ParagraphReward
self_critical:
  epochs: 30
  learning_rate: 5.0e-5
  samples: 1

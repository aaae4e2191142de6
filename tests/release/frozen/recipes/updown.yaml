# Up-Down (Anderson et al., 2018) over the paragraph as one sequence, by cross-entropy only.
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

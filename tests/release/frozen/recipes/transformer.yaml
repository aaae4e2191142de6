# A Transformer over the regions and their boxes.
model:
  class_path: paracap.models.Transformer
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.2
    learning_rate: 3.0e-4
data:
  batch_size: 16
trainer:
  max_epochs: 30
decoding:
  trigram_penalty: 2

# DenseCap-Concat (Krause et al., 2017). The training paragraphs' phrases stand in for region captions.
model:
  class_path: paracap.models.DenseCapConcat
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.5
    learning_rate: 5.0e-4
data:
  batch_size: 10
decoding:
  max_sentences: 14
trainer:
  max_epochs: 20

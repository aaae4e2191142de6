# Template (Krause et al., 2017), over the stand-in captions of densecap_concat.yaml.
model:
  class_path: paracap.models.Template
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.5
    learning_rate: 5.0e-4
data:
  batch_size: 10
decoding:
  max_sentences: 25 # one for each node, at most
trainer:
  max_epochs: 20

# LSTM-ATT, the CAE-LSTM paper's baseline: topics come from an LSTM.
model:
  class_path: paracap.models.CaeLstm
  init_args:
    hidden_size: 1000
    embedding_size: 512
    region_size: 1024
    region_count: 50
    kernel: 26
    stride: 2
    topics: lstm
    reconstruction: none
    dropout: 0.5
    learning_rate: 1.0e-4
    lr_decay_epochs: 10
data:
  batch_size: 16
  max_sentences: 6
  max_words: 20
decoding:
  trigram_penalty: 2
trainer:
  max_epochs: 40

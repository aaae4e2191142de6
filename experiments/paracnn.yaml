# ParaCNN (Yan, Hua and Robertson, 2020), with its backward twin and their critic.
model:
  class_path: paracap.models.ParaCnn
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.1
    learning_rate: 1.5e-4
    lr_decay: 0.8
    lr_decay_epochs: 3
data:
  batch_size: 10
  max_sentences: 6
  max_words: 30
decoding:
  trigram_penalty: 3
trainer:
  max_epochs: 80

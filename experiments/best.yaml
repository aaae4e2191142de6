# What measured best on the validation split of stanford-boxes, under small.yaml: Up-Down, with the
# choice among samples by CIDEr-D, at the commonest length of the training paragraphs.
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
  max_sentences: 10
decoding:
  method: mbr
  candidates: 32
  temperature: 0.7
  trigram_penalty: 2
  distinct_sentences: true
  max_sentences: 10
  min_paragraph_words: training
  max_paragraph_words: training
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 5 # each validation draws 32 paragraphs an image
  num_sanity_val_steps: 0

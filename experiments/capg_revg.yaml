# CapG-RevG (Chatterjee and Schwing, 2018), in its variational form.
# Greedy decoding takes the prior's mean. For other paragraphs: caption --method sample --top-k 1 --seed N
model:
  class_path: paracap.models.CapgRevg
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 1024
    dropout: 0.5
    learning_rate: 1.0e-4
    lr_decay: 0.5
    lr_decay_epochs: 5
data:
  batch_size: 8
  max_sentences: 6
  max_words: 20
trainer:
  max_epochs: 20

# TEB (Gupta, Shen and Huang, 2021): Up-Down with a bank of paragraph vectors, then self-critical training.
model:
  class_path: paracap.models.Teb
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    bank_size: 512
    dropout: 0.5
    learning_rate: 5.0e-4
    lr_decay: 0.8
    lr_decay_epochs: 3
data:
  batch_size: 10
  max_sentences: 15 # about its 175 tokens
decoding:
  trigram_penalty: 2
trainer:
  max_epochs: 30
  # Its 0.1 is for a mean over the words, and our loss is a sum over about 65.
  gradient_clip_val: 6.5
  gradient_clip_algorithm: value
reward:
  class_path: paracap.rewards.ParagraphReward
self_critical:
  epochs: 30
  learning_rate: 5.0e-5

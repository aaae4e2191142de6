# The Bypass paper's whole recipe: 70 epochs of cross-entropy, then 30 with the replacement reward.
model:
  class_path: paracap.models.Bypass
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    tag_size: 64
    dropout: 0.5
    word_weight: 5
    tag_weight: 5
    stop_weight: 1
    learning_rate: 5.0e-4
    lr_decay: 0.8
    lr_decay_epochs: 3
data:
  batch_size: 10
  max_sentences: 6
  max_words: 30
trainer:
  max_epochs: 70
reward:
  class_path: paracap.rewards.ReplacementReward
self_critical:
  epochs: 30
  learning_rate: 5.0e-5
  samples: 1
  # Not in the paper. Cool samples have the greedy text's length and repeats, so the reward can mend them.
  temperature: 0.4

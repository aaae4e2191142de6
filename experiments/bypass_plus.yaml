# Bypass with further rewards against repeats, broken phrases and invented objects. The first phase is bypass.yaml's.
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
decoding:
  distinct_sentences: true
  # The stop head cannot count words.
  max_sentences: 10
  min_paragraph_words: training
  max_paragraph_words: training
trainer:
  max_epochs: 70
reward:
  - class_path: paracap.rewards.ReplacementReward
  - class_path: paracap.rewards.NoveltyReward
    init_args: {weight: 0.2}
  - class_path: paracap.rewards.FluencyReward
    init_args: {weight: 0.1}
  - class_path: paracap.rewards.ObjectReward
    # With a lower recall, it names fewer objects, true or false.
    init_args: {weight: 0.15, recall: 3}
self_critical:
  epochs: 30
  learning_rate: 5.0e-5
  samples: 4
  temperature: 0.35
  length_limits: true

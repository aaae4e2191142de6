# What measured best on the validation split of the Stanford paragraphs, under small.yaml: Up-Down, rewarded for
# CIDEr-D and against invented objects and broken phrases, and decoded by consensus at the commonest length.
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
  method: consensus
  candidates: 32
  temperature: 0.7
  trigram_penalty: 2
  bigram_penalty: 1.5
  distinct_sentences: true
  max_sentences: 12
  min_paragraph_words: training
  max_paragraph_words: training
# The length is fixed, so the penalty would only add the luck of each reference's length.
monitor: cider_no_length_penalty
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 2
  num_sanity_val_steps: 0
reward:
  - class_path: paracap.rewards.ParagraphReward
    init_args:
      baseline: leave_one_out
      phi:
        class_path: paracap.rewards.CiderD
        init_args: {length_penalty: false}
  - class_path: paracap.rewards.ObjectReward
    init_args: {weight: 0.1}
  - class_path: paracap.rewards.FluencyReward
    init_args: {weight: 0.02}
self_critical:
  epochs: 10
  learning_rate: 5.0e-5
  samples: 4
  temperature: 0.7
  length_limits: true
  # Consensus takes the samples for references, so they must stay like the training text.
  cross_entropy_share: 0.1

# A LoRA adapter on the vision-language model that made the store: prepare --images ... --extractor MODEL.
model:
  class_path: paracap.models.Pretrained
  init_args:
    rank: 8
    learning_rate: 5.0e-4
    lr_decay: 0.5
    lr_decay_epochs: 1
data:
  batch_size: 4
  eval_batch_size: 16
  # Limits of decoding, which grow to fit the training text. That is never cut.
  max_sentences: 20
  max_words: 80
decoding:
  trigram_penalty: 2
  bigram_penalty: 1.5
  distinct_sentences: true
  min_paragraph_words: training
  max_paragraph_words: training
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 3 # CIDEr on a few photos would choose among the epochs by chance
  num_sanity_val_steps: 0
self_critical:
  epochs: 1
  learning_rate: 5.0e-5

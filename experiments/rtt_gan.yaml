# RTT-GAN (Liang et al., 2017), supervised. It attends to region phrases if the store has them.
model:
  class_path: paracap.models.RttGan
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 4096
    dropout: 0.0
    critic_weight: 0.001
    rollouts: 5
    critic_steps: 5
    learning_rate: 1.0e-4
    lr_decay: 1.0
data:
  batch_size: 1
  max_sentences: 6
  max_words: 30
trainer:
  max_epochs: 40

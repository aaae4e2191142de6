model:
  class_path: my_lab.pooled.PooledGRU
trainer:
  max_epochs: 30

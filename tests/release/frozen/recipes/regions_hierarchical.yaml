# Regions-Hierarchical (Krause et al., 2017).
model:
  class_path: paracap.models.RegionsHierarchical
  init_args:
    hidden_size: 512
    embedding_size: 1024
    region_size: 1024
    dropout: 0.5
    learning_rate: 5.0e-4
data:
  batch_size: 10
trainer:
  max_epochs: 30

# Sentence-Concat (Krause et al., 2017). The training paragraphs' sentences stand in for COCO's captions.
model:
  class_path: paracap.models.SentenceConcat
  init_args:
    hidden_size: 512
    embedding_size: 512
    region_size: 512
    dropout: 0.5
    learning_rate: 5.0e-4
data:
  batch_size: 10
decoding:
  method: sample # but the first sentence is a beam's
  max_sentences: 5
trainer:
  max_epochs: 20

# After small.yaml, this gives its second phase the papers' sampling: one free sample an image.
self_critical:
  learning_rate: 1.0e-4
  samples: 1
  temperature: 1
  length_limits: false

seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: auto
  num_nodes: 1
  precision: null
  logger: []
  callbacks: null
  fast_dev_run: false
  max_epochs: 3
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_checkpointing: null
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: paracap.models.UpDown
  init_args:
    hidden_size: 8
    embedding_size: 8
    region_size: 8
    dropout: 0.0
    learning_rate: 0.02
    lr_decay: 0.8
    lr_decay_epochs: 1
    weight_decay: 0.0
    label_smoothing: 0.0
    metrics:
    - bleu
    - cider
data:
  path: store
  batch_size: 8
  eval_batch_size: 100
  max_sentences: 6
  max_words: 14
  num_workers: 0
  start_method: null
  length_pool: 50
out: null
init_from: null
reward:
  class_path: paracap.rewards.ParagraphReward
  init_args:
    weight: 1.0
    phi: null
    baseline: greedy
self_critical:
  epochs: 2
  learning_rate: 0.002
  samples: 1
  stop: action
  cross_entropy_share: 0.0
decoding:
  method: greedy
  trigram_penalty: 2.0
  min_sentences: 1
  max_sentences: null
  max_words: null
  min_paragraph_words: 0
  max_paragraph_words: null
  distinct_sentences: false
  stop_threshold: 0.5
  temperature: 1.0
  top_k: null
  top_p: 1.0
  seed: 0
  beam_size: 3
  length_penalty: 1.0
  candidates: 16
wandb:
  images: null
  log_model: false
ckpt_path: null

# A Weights & Biases sweep over a small Bypass network's cross-entropy phase:
#   wandb sweep experiments/sweeps/small_bypass.yaml
#   PARACAP_DATA=stanford.lmdb wandb agent ENTITY/paracap/SWEEP_ID
project: paracap
method: bayes
run_cap: 20
metric:
  name: val/best_cider
  goal: maximize
command: [paracap, fit, -c, bypass_xe, -c, small, "${args}"]
# Each name is a flag of `fit`.
parameters:
  model.learning_rate:
    distribution: log_uniform_values
    min: 5.0e-4
    max: 1.0e-2
  model.dropout:
    distribution: uniform
    min: 0.0
    max: 0.5
  model.label_smoothing:
    values: [0.0, 0.1]
  data.batch_size:
    values: [10, 20, 40]

c4rl_run_format: 1
run_dir: runs/small
minutes: null
iterations: 12
seed: 0
device: auto
threads: 1
init: null
allow_code: false
checkpoint_seconds: 60.0
snapshots: 0
game:
  width: 4
  height: 4
  connect: 3
  variant: classic
  max_plies: null
network:
  name: lines
  width: 8
  blocks: 1
  options: {}
search:
  algorithm: gumbel
  simulations: 20
  tactics: true
  proofs: true
  c_puct: 1.5
  first_play_reduction: 0.2
  noise_share: 0.25
  noise_alpha: 1.0
  q_scale: 0.4
  prior_temperature: 1.75
  cache_bits: 15
selfplay:
  groups: 1
  games: 8
  moves: 8
  opening_plies: 2
  temperature: 1.0
  temperature_plies: 30
  policy_target: improved
  value_target: td
  td_lambda: 0.9
  td_tolerance: 0.3
  resign_value: 0.9
  resign_share: 0.9
learner:
  batch_size: 32
  reuse: 3.0
  optimizer: adamw
  learning_rate: 0.006
  decay_share: 0.9
  weight_decay: 0.1
  l2_penalty: 0.0001
  value_loss: cross_entropy
  value_weight: 2.0
  mirror: true
  replay_share: 0.2
  replay_capacity: 200
monitor:
  positions: 0
  simulations: 64
  time_share: 0.045

# @package _global_
# The run that made the shipped player. docs/results.md has its cost.
cpu_minutes: 80
checkpoint_seconds: 600
network:
  blocks: 6
search:
  simulations: 40
  cache_bits: 16
selfplay:
  games: 1024
  opening_plies: 20
  forced_share: 0.15
learner:
  batch_size: 4096
  weight_decay: 0.04
  value_weight: 2.0
  move_value_weight: 1.0
  replay_capacity: 6000000
monitor:
  time_share: 0.005

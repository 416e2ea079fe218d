# @package _global_
# AlphaZero as published, at a laptop's scale. Each line that differs from the default is one ablation.
defaults:
  - override /network: resnet
  - override /search: textbook

selfplay:
  games: 64
  moves: 8
  early_share: 1.0
  branch_share: 0.0
  forced_share: 1.0
  opening_plies: 0
  finishing_share: 0.0
  policy_target: visits
  value_target: outcome
  resign_share: 0.0
learner:
  reuse: 12
  optimizer: sgd
  learning_rate: 0.02
  value_loss: squared
  value_weight: 1.0
  move_value_weight: 0.0
  mirror: false

# Cheap enough that this slow player is graded several times in a short run.
monitor:
  positions: 600
  simulations: 16

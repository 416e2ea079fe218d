# @package _global_
# The run that made the shipped player. A count of iterations makes it repeatable; docs/results.md has its cost.
iterations: 1200
network:
  blocks: 4
search:
  simulations: 24
learner:
  weight_decay: 0.05
  learning_rate: 0.005
  replay_capacity: 4000000

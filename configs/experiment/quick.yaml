# @package _global_
# For runs of up to a minute, as `make prove` has: short searches, and many small steps.
search:
  simulations: 12
  cache_bits: 16
selfplay:
  moves: 8
learner:
  batch_size: 1024
  learning_rate: 0.006

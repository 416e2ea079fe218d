# @package _global_
network:
  name: resnet
  width: 32
  blocks: 3

# It is about twenty times slower than the line network, so its iterations hold fewer positions.
selfplay:
  groups: 4
  games: 128
  moves: 4
learner:
  batch_size: 256
  learning_rate: 0.004

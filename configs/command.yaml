# Every command but train. `c4rl COMMAND --help` lists its settings.
defaults:
  - keys
  - game: null
  - _self_

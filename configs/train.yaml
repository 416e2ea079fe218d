# `c4rl train --help` lists every setting with its default. The files in these groups change some of them.
defaults:
  - keys
  - game: null
  - network: null
  - search: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra:
  output_subdir: null
  sweep:
    subdir: ${hydra.job.num}

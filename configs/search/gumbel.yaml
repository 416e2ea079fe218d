algorithm: gumbel

"""How good an agent is, according to the solver and to other agents. `harness.evaluate` is the way in."""

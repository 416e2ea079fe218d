"""Learning by self-play. `trainer.py` is one iteration of AlphaZero, and `loop.py` is a whole run."""

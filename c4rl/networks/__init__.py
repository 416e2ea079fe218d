"""Policy and value networks, and the player file. Only the modules that define networks import torch."""

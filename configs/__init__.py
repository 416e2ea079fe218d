"""Hydra's config groups. They hold only departures from the defaults, which are in `c4rl.settings`."""

"""Play a submission against `negamax` in Kaggle's own runner, from both seats.

kaggle-environments pins an old gymnasium, so run this in an environment of its own:

    pip install --no-deps kaggle-environments && pip install numpy jsonschema requests
    python benchmarks/kaggle_match.py submission.py
"""

import sys

from kaggle_environments import make

GAMES = 20

if __name__ == "__main__":
    wins, statuses, least_overage = 0, set(), 60.0
    for game in range(GAMES):
        seat, agents = game % 2, [sys.argv[1], "negamax"]
        ours = make("connectx").run(agents[::-1] if seat else agents)[-1][seat]
        wins += ours.reward == 1
        statuses.add(ours.status)
        least_overage = min(least_overage, ours.observation.remainingOverageTime)
    print(f"{wins} wins in {GAMES} games, with the statuses {sorted(statuses)}")
    print(f"at least {least_overage:.0f} s of overage were left")

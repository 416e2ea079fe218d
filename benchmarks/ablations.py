"""Undo the design choices in turn, train some seeds of each for equal processor time, and compare them."""

import re

from sweeping import options, sweep

CHANGES = [
    "",
    "experiment=textbook",
    "network=resnet",
    "search.algorithm=puct selfplay.policy_target=visits",
    "search.simulations=96",
    "search.forcing=0 search.zugzwang=false search.focus=0",
    "selfplay.opening_plies=0",
    "selfplay.branch_share=0 selfplay.forced_share=1",
    "learner.move_value_weight=0 learner.row_rate=null",
]


def main() -> None:
    parser = options(__doc__, "runs/ablations")
    parser.add_argument("changes", nargs="*", default=CHANGES, help="the settings of each group")
    given = parser.parse_args()
    sweep({re.sub(r"[\s=]+", "_", change) or "default": change.split() for change in given.changes}, given)


if __name__ == "__main__":
    main()

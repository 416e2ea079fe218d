"""What follows from the rules of the game with no search.

`pairing` is the solver's quick bound. The rest is Victor Allis's method, best read in this order:

    grid, rule                  cells and lines; what every rule has
    pairs, inverses, befores    the nine rules
    odd_threats                 what gives red control
    catalogue, selection        every rule that fits a board; choosing compatible ones that stop every line
    cover, wording              `explain` and `covering_moves`; a cover in words
    plan                        playing by a cover
"""

"""The rules again, on plain lists and with no cleverness, to check the kernels against."""

import copy
import random
from functools import cache, lru_cache

from c4rl import Position


@cache
def all_lines(rules):
    lines = [
        [(column + i * across, row + i * up) for i in range(rules.connect)]
        for column in range(rules.width)
        for row in range(rules.height)
        for across, up in ((1, 0), (0, 1), (1, 1), (1, -1))
    ]
    return [line for line in lines if all(0 <= c < rules.width and 0 <= r < rules.height for c, r in line)]


class ListGame:
    def __init__(self, rules):
        self.rules, self.columns = rules, [[] for _ in range(rules.width)]
        self.mover, self.ply, self.kept, self.hand = 0, 0, [0, 0], None
        self.over, self.winner = False, None

    def owner(self, column, row):
        return self.columns[column][row] if row < len(self.columns[column]) else None

    def lines(self, player):
        return [line for line in all_lines(self.rules) if all(self.owner(*cell) == player for cell in line)]

    def pops(self):
        return [self.rules.width + c for c in range(self.rules.width) if self.owner(c, 0) == self.mover]

    def legal(self):
        rules = self.rules
        drops = [c for c, column in enumerate(self.columns) if len(column) < rules.height]
        if self.over:
            return []
        if rules.variant == "classic":
            return drops
        if rules.variant == "popout":
            return drops + self.pops() + ([] if drops else [2 * rules.width])
        if self.ply < rules.cells:
            return [c for c in drops if len(self.columns[c]) == min(map(len, self.columns))]
        if self.hand is None:
            return self.pops()
        return [c for c in drops if c != self.hand] or drops

    def play(self, action):
        game, rules, me = copy.copy(self), self.rules, self.mover
        game.columns, game.kept = [list(column) for column in self.columns], list(self.kept)
        game.ply, game.mover, game.hand = self.ply + 1, 1 - me, None
        if action < rules.width:
            game.columns[action].append(me)
        elif action < 2 * rules.width:
            game.columns[action - rules.width].pop(0)
        if rules.variant != "pop10":
            game.winner = me if game.lines(me) else 1 - me if game.lines(1 - me) else None
        elif action >= rules.width:
            game.mover = me
            if any((action - rules.width, 0) in line for line in self.lines(me)):
                game.kept[me] += 1
                game.winner = me if game.kept[me] == 10 else None
            else:
                game.hand = action - rules.width
        game.over = game.winner is not None or action == 2 * rules.width or game.ply == rules.longest_game
        if not game.over and not game.legal():
            game.mover = 1 - game.mover
        return game

    def array(self):
        rows = range(self.rules.height - 1, -1, -1)
        return [[{None: 0, 0: 1, 1: 2}[self.owner(c, r)] for c in range(self.rules.width)] for r in rows]


class Tree:
    """Classic games by trying everything. Discs are plain integers, and each line is tried in turn."""

    def __init__(self, rules):
        def bit(cell):
            return 1 << cell[0] * (rules.height + 1) + cell[1]

        self.cells = rules.cells
        columns = [[(column, row) for row in range(rules.height)] for column in range(rules.width)]
        self.columns = [[*map(bit, column)] for column in columns]
        self.lines = {
            bit(cell): [sum(map(bit, line)) for line in lines_through(rules, cell)]
            for column in columns
            for cell in column
        }
        self.score, self.wins = cache(self._score), cache(self._wins)

    def drops(self, mine, theirs):
        """The mover's discs after each drop, and whether any of them makes a line."""
        after, taken = [], mine | theirs
        for column in self.columns:
            for cell in column:
                if not cell & taken:
                    after.append(discs := mine | cell)
                    for line in self.lines[cell]:
                        if line & discs == line:
                            return after, True
                    break
        return after, False

    def _score(self, mine, theirs):
        after, can_win = self.drops(mine, theirs)
        if can_win:
            return (self.cells + 1 - (mine | theirs).bit_count()) // 2
        return max((-self.score(theirs, discs) for discs in after), default=0)

    def _wins(self, mine, theirs, is_mover, plies):
        after, can_win = self.drops(mine, theirs) if plies else ([], False)
        if can_win or not after:
            return can_win and is_mover
        results = (self.wins(theirs, discs, not is_mover, plies - 1) for discs in after)
        return any(results) if is_mover else all(results)


tree_of = lru_cache(maxsize=1)(Tree)


def negamax(position):
    """The exact classic score."""
    if position.is_over:
        return 0 if position.winner is None else -((position.rules.cells + 2 - position.ply) // 2)
    return tree_of(position.rules).score(*position.state[:2])


def wins_by(position, player, last_ply):
    """Whether `player` can force a classic win by that ply."""
    if position.is_over:
        return position.winner == player
    is_mover, plies = position.to_move == player, last_ply - position.ply
    return tree_of(position.rules).wins(*position.state[:2], is_mover, plies)


def quick_score(position, most_plies):
    """The exact classic score if either side can force a win within `most_plies`, else None."""
    for plies in range(1, most_plies + 1):
        winner = position.to_move ^ (plies % 2 == 0)
        if wins_by(position, winner, position.ply + plies):
            return (position.rules.cells + 2 - position.ply - plies) // 2 * (1 if plies % 2 else -1)


def random_game(rules, seed):
    """Every position of a random game, the last included."""
    rng, positions = random.Random(seed), [Position(rules)]
    while not positions[-1].is_over:
        positions.append(positions[-1].play(rng.choice(positions[-1].legal_actions())))
    return positions


def random_positions(rules, count, seed=0):
    """Unfinished positions from all stages of random games."""
    rng = random.Random(seed)
    return [rng.choice(random_game(rules, rng.random())[:-1]) for _ in range(count)]


def quiet_position(rules, plies, rng):
    """A position after `plies` moves in which nobody took a win, or None if that proved impossible."""
    position = Position(rules)
    for _ in range(plies):
        wins = position.winning_actions()
        options = [action for action in position.legal_actions() if action not in wins]
        if not options or position.ply + 1 == rules.cells:
            return None
        calm = [action for action in position.safe_actions() if action not in wins]
        position = position.play(rng.choice(calm or options))
    return position


def late_position(rules, left, rng):
    """A board with `left` empty cells, first near bit 64 or in the last column, and no win at once.

    Random play never fills a large board. So this starts from a pattern with no line, and flips discs.
    """
    stride, heights = rules.height + 1, [rules.height] * rules.width
    near = [64 // stride - 1, 64 // stride, rules.width - 1]
    while sum(heights) > rules.cells - left:
        column = rng.choice(near if any(heights[each] for each in near) else range(rules.width))
        heights[column] -= heights[column] > 0
    owners = {(c, r): (c // 2 + r) % 2 for c in range(rules.width) for r in range(heights[c])}
    for cell in rng.choices(sorted(owners), k=2 * len(owners)):
        owners[cell] ^= 1
        for line in lines_through(rules, cell):
            rest = [owners.get(each) for each in line if each[1] != heights[each[0]]]  # not landing cells
            if len(rest) >= rules.connect - 1 and set(rest) == {owners[cell]}:
                owners[cell] ^= 1
                break
    mine, theirs = (sum(1 << c * stride + r for c, r in owners if owners[c, r] == side) for side in (0, 1))
    ply = len(owners)
    return Position(rules, Position().state._replace(mine=mine, theirs=theirs, ply=ply, mover=ply % 2))


@cache
def lines_through(rules, cell):
    return [line for line in all_lines(rules) if cell in line]

"""`c4rl play`."""

import re
import secrets
from dataclasses import asdict, replace

import numpy as np

from c4rl.agents import Agent, Forfeit, load_agent
from c4rl.agents.specs import split_spec
from c4rl.analysis.coaching import HINT_SECONDS, has_strengths, hint_for, move_at
from c4rl.analysis.review import replay, review_games
from c4rl.cli.commands.analyze import review_lines
from c4rl.cli.display import PLAYERS, board_text
from c4rl.errors import UserError, brief, suggest
from c4rl.game import Position, format_action, parse_moves
from c4rl.reports.progress import new_console
from c4rl.settings.commands import PlaySettings
from c4rl.solver.judge import Judge

_REVIEW_SECONDS = 5.0
_COMMANDS = ("hint", "undo", "quit", "help")


def run(settings: PlaySettings) -> None:
    seed = secrets.randbits(32) if settings.seed is None else settings.seed
    with load_agent(settings.agent, settings.game, seed, allow_code=settings.allow_code) as agent:
        if settings.strength and (not has_strengths(agent) or split_spec(settings.agent)[1]):
            raise UserError("strength is for a trained player or rollout with no @budget; leave one out")
        agent.warm_up()
        start = Position.parse(settings.position, agent.rules or settings.game)
        if start.is_over:
            raise UserError("the game is over in that position; give an unfinished one")
        session = _Session(agent, start, settings.strength, np.random.default_rng(seed))
        seat = {"first": 0, "second": 1, "random": seed % 2}[settings.seat]
        try:
            while session.play_game(seat):
                seat = 1 - seat
        except (KeyboardInterrupt, EOFError):  # `quit` also ends the input
            print()
        except Forfeit as forfeit:
            print(f"{agent.name} forfeits ({forfeit}).")
    print("Goodbye.")


class _Session:
    def __init__(self, agent: Agent, start: Position, strength: str | None, rng: np.random.Generator) -> None:
        self.agent, self.start, self.rules = agent, start, start.rules
        self.strength, self.rng = strength, rng
        self.console, self.judge = new_console(), Judge(self.rules, seconds=HINT_SECONDS)
        self.results = {"won": 0, "drawn": 0, "lost": 0}

    def play_game(self, seat: int) -> bool:
        """One game. Returns whether the player wants another."""
        self.console.print(f"\nYou are {PLAYERS[seat]} against {self.agent.name}, at {self.rules}.")
        self.console.print(self._help())
        self.agent.new_game()
        position = self.start
        while True:
            while not position.is_over:
                is_human = position.to_move == seat
                position = self._human_turn(position, seat) if is_human else self._agent_turn(position)
            result = self._conclude(position, seat)
            answer = "?"
            while answer not in ("", "y", "n", "q", "u"):
                answer = input("Play again, from the other seat? (yes, no or undo) ").strip().lower()[:1]
            if answer != "u":
                return answer in ("y", "")
            self.results[result] -= 1
            position = self._undo(position, seat)

    def _help(self) -> str:
        pop = "" if self.rules.variant == "classic" else ", p4 to pop column 4"
        draw = ", t to take a draw on a full board" if self.rules.variant == "popout" else ""
        return f"Type a column (1 to {self.rules.width}){pop}{draw}, or hint, undo or quit."

    def _agent_turn(self, position: Position) -> Position:
        action = move_at(self.strength, self.agent, position, self.rng)
        self.console.print(f"{self.agent.name} plays {format_action(action, self.rules)}.")
        return position.play(action)

    def _human_turn(self, position: Position, seat: int) -> Position:
        self.console.print("", board_text(position), sep="\n")
        while True:
            word = input("Your move: ").strip().lower()
            if word in ("q", "quit", "exit"):
                raise EOFError
            if word in ("u", "undo"):
                return self._undo(position, seat)
            if word == "hint" or (word == "h" and self.rules.width < 8):  # on wider boards, h is a column
                self.console.print(f"Hint: {hint_for(position, self.judge, self.agent)}.")
            elif word in ("", "?", "help"):
                self.console.print(self._help())
            elif not re.fullmatch(r"p?\s*[a-l]|[pt]|[\W\dp]*", word):
                self.console.print(f"{brief(word)} is not a move or a command; {suggest(word, _COMMANDS)}")
                self.console.print(self._help())
            else:
                try:
                    actions = parse_moves(word, self.rules)
                    if len(actions) != 1:
                        raise UserError("one move at a time")
                    return position.play(actions[0])
                except UserError as error:
                    reason = re.sub(r"^move 1 \((.*?)\) is", r"\1 is", str(error))
                    self.console.print(f"Not possible: {reason}.")

    def _undo(self, position: Position, seat: int) -> Position:
        earlier = [each for each in replay(position, self.start)[:-1] if each.to_move == seat]
        if not earlier:
            self.console.print("There is nothing to undo.")
        return earlier[-1] if earlier else position

    def _conclude(self, position: Position, seat: int) -> str:
        result = "drawn" if position.winner is None else "won" if position.winner == seat else "lost"
        self.results[result] += 1
        self.console.print("", board_text(position), sep="\n")
        tally = ", ".join(f"{count} {name}" for name, count in self.results.items())
        headline = {"won": "You win!", "drawn": "A draw.", "lost": "You lose."}[result]
        record = f"The moves were {position.moves}" if position.moves else f"It ended at {position.fen}"
        self.console.print(f"\n{headline} ({tally}) {record}.", style="bold")
        if position.moves:  # a review replays the game from the empty board
            self._review(position, seat, lost=result == "lost")
        elif result == "lost":
            self._show_last_chance(position, seat)
        return result

    def _review(self, game: Position, seat: int, *, lost: bool) -> None:
        review = review_games([game], self.judge, _REVIEW_SECONDS, skip=[self.start.ply])[0]
        if review.judged_from == self.start.ply:  # every move that was played here
            review = replace(review, judged_from=0)
        for line in review_lines(asdict(review)):
            self.console.print(line)
        if lost and review.slips and review.slips[-1].player == seat:
            before = replay(game, self.start)[review.slips[-1].ply - 1 - self.start.ply]
            self.console.print(f"\nThe game was lost here, at move {before.ply + 1}:")
            self.console.print(board_text(before))
            self.console.print(f"Better was {hint_for(before, self.judge, self.agent)}.")
        elif lost and not review.judged_from:
            text = "From your seat the game was lost from the start, and your opponent never slipped."
            self.console.print(text)
        elif lost and self.rules.variant != "classic":
            self._show_last_chance(game, seat)

    def _show_last_chance(self, game: Position, seat: int) -> None:
        """The prover cannot show that a position was safe, only that it saw no forced loss there."""
        for before in reversed(replay(game, self.start)[:-1]):
            if before.to_move == seat and self.judge.classes([before])[0] != -1:
                played = format_action(game.history[len(before.history)], self.rules)
                text = f"\nThe last position with no forced loss in sight, where you played {played}:"
                self.console.print(text, board_text(before), sep="\n")
                return

"""The rules of Connect Four and its variants, on bitboards."""

from c4rl.game.notation import format_action, format_moves, parse_moves
from c4rl.game.position import Position
from c4rl.settings.rules import Rules

__all__ = ["Position", "Rules", "format_action", "format_moves", "parse_moves"]

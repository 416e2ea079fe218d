"""A user's class declares no options, so a misspelt one shows only in that nobody asks for it."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from c4rl.errors import logger
from c4rl.settings import TrainSettings


class WatchedOptions(dict[str, Any]):
    """It notes the names that are asked for. Going through all, as `**options` does, asks for each."""

    # Unlike dict's own, these go through the methods below.
    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]

    def __init__(self, *items: Any) -> None:
        super().__init__(*items)
        self.asked: set[Any] = set()

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        self.asked.update(self.keys())
        return super().__iter__()

    def __copy__(self) -> dict[str, Any]:
        """As the settings are saved, which reads none."""
        return dict(super().items())


def watch_options(settings: TrainSettings) -> None:
    for part in (settings.network, settings.selfplay, settings.learner):
        if part.options:
            object.__setattr__(part, "options", WatchedOptions(part.options))


def warn_of_unread(settings: TrainSettings, *, is_over: bool) -> None:
    """Each is named once: as soon as a like name is asked for in vain, or else when the run is over."""
    for key, options, _ in settings.walk():
        for name in sorted(options.keys() - options.asked) if isinstance(options, WatchedOptions) else ():
            missed = [*map(str, options.asked - options.keys())]
            if (like := get_close_matches(name, missed, n=1, cutoff=0.75)) or is_over:
                advice = f"did you mean {like[0]}?" if like else "check its spelling, or leave it out."
                logger.warning(f"{key}.{name} was never read; {advice}")
                options.asked.add(name)

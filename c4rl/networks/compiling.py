"""Whether a network runs compiled or as plain torch. Deciding that imports no torch."""

from c4rl.settings import NetworkSettings

_LINE_NETWORK = "c4rl.networks.lines.network"  # the module of the class


def why_not_compiled(settings: NetworkSettings, kind: type | None, device: str = "cpu") -> str | None:
    """None if the compiled passes give its outputs. `kind` is its class; None for `LineNetwork`."""
    if kind:
        modules = [each.__module__ for each in kind.__mro__]
        if _LINE_NETWORK not in modules:
            return f"{kind.__name__} is not a line network"
        ours = kind.__mro__[modules.index(_LINE_NETWORK)]
        for name in ("__init__", "encode", "forward", "from_sums"):
            if getattr(kind, name) is not getattr(ours, name):
                return f"{kind.__name__} has its own {name}"
    if not settings.compiled:
        return "network.compiled is false"
    return None if device == "cpu" else "it is on a GPU"

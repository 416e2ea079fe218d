"""`c4rl serve`."""

import ipaddress
import sys
import time
from contextlib import ExitStack, suppress

from c4rl.cli.pasteable import c4rl_command
from c4rl.errors import logger
from c4rl.settings.commands import ServeSettings
from c4rl.web.app import listen, serving
from c4rl.web.desk import Desk
from c4rl.web.roster import Roster


def run(settings: ServeSettings) -> None:
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.host, settings.port))  # first, as it fails soonest
        host, port = listener.getsockname()[:2]
        again = c4rl_command(*(word for word in sys.argv[1:] if not word.startswith("port=")), f"port={port}")
        desk = Desk(Roster(settings, stack), settings, again)
        address = stack.enter_context(serving(desk, listener))
        with suppress(KeyboardInterrupt):
            print(f"Open {address} to play {desk.roster.rules}. Ctrl-C stops the server.", flush=True)
            if not ipaddress.ip_address(host).is_loopback:
                logger.warning("There is no password: other machines can use it too.")
            desk.prepare()  # while the page explains the wait
            while True:
                time.sleep(0.2)  # briefly: a Ctrl-C that lands just before a sleep does not end it
    print("Stopped.")

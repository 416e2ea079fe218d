"""`c4rl verify`."""

from c4rl.agents.baselines.strategy import SHIPPED
from c4rl.errors import UserError
from c4rl.proof.checker import Invalid, check
from c4rl.reports.progress import ProgressBar
from c4rl.settings.commands import VerifySettings
from c4rl.system.folders import user_path


def run(settings: VerifySettings) -> int:
    path = user_path(settings.file) if settings.file else SHIPPED
    if not path.is_file():
        raise UserError(f"there is no file at {path}; c4rl prove writes one")
    try:
        with ProgressBar() as show:
            claim = check(path, lambda done, total: None if done % 500 else show("checking", done, total))
    except Invalid as error:
        print(f"Not verified: {error}.")
        return 1
    print(f"Verified: {claim}.")
    return 0

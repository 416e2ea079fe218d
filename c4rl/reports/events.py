"""TensorBoard event files, written without torch and without a background thread."""

import io
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from c4rl.compiled import Array
from c4rl.errors import UserError
from c4rl.system.folders import user_path

# The error is also logged with each of these costs as its step, under "error_by_positions" and so on.
COST_AXES = ("positions", "evaluations", "cpu_seconds")
Figures = Mapping[str, float | None]  # by tag
_OUR_FILE = re.compile(r"events\.out\.tfevents\.[0-9]+\.[0-9]{6}\.[0-9]+")


class EventLog:
    """One TensorBoard run. Whatever earlier files in its folder hold is hidden by this one."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file or Path(os.devnull).open("wb")  # noqa: SIM115
        self._records = RecordWriter(self._file)
        self.latest: dict[str, float] = {}  # of each tag that was written
        self._write(file_version="brain.Event:2")
        self._write(session_log=SessionLog(status=SessionLog.START))

    @classmethod
    def continuing(cls, folder: Path, iterations: int) -> "EventLog":
        """One file in place of the folder's earlier ones, with their curves up to that many iterations.

        Adding a file would not do: TensorBoard shows the first settings that it finds, and it hides undone
        work by one step for all curves, whatever their steps count.
        """
        files = our_files(folder)
        kept = _curves_until(files, iterations) if iterations else []
        log = cls((folder / _new_name()).open("wb", buffering=0))
        for event in kept:
            log._records.write(event.SerializeToString())
        os.fsync(log._file.fileno())
        for file in files:
            with suppress(OSError):  # if it stays, it is hidden
                file.unlink()
        return log

    def errors(self, figures: Figures, costs: Figures, step: int) -> None:
        """Figures at `step`. Those among them that are error rates go on each cost's axis too."""
        self.scalars(figures, step)
        rates = {tag[len("error/") :]: value for tag, value in figures.items() if tag.startswith("error/")}
        for axis in COST_AXES:
            if cost := costs.get(axis):
                self.scalars({f"error_by_{axis}/{name}": value for name, value in rates.items()}, round(cost))

    def scalars(self, figures: Figures, step: int) -> None:
        self.latest |= (known := {tag: float(value) for tag, value in figures.items() if value is not None})
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in known.items()]
        self._write(step=step, summary=Summary(value=values))

    def image(self, tag: str, pixels: Array, step: int) -> None:
        png = io.BytesIO()
        Image.fromarray(pixels).save(png, "PNG")
        height, width, _ = pixels.shape
        image = Summary.Image(height=height, width=width, colorspace=3, encoded_image_string=png.getvalue())
        self._write(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def hparams(self, values: Mapping[str, Any], name: str) -> None:
        """The HParams view shows these beside the last value of each scalar."""
        self._write(summary=hparams_pb(plain_settings(values), trial_id=name))

    def close(self) -> None:
        self._file.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())


class Curve(NamedTuple):
    steps: Array
    values: Array


def read_curves(run: Any) -> dict[str, Curve]:
    """The curves of a `Run` or of a folder, by TensorBoard tag. The run may still be training."""
    folder = user_path(getattr(run, "run_dir", run))
    if not our_files(folder):
        raise UserError(f"there are no curves in {folder}; name the folder of one run")
    events = EventAccumulator(str(folder), {SCALARS: 0}).Reload()  # 0 keeps every point
    tags = events.Tags()[SCALARS]
    points = {tag: [(each.step, each.value) for each in events.Scalars(tag)] for tag in tags}
    return {tag: Curve(*map(np.array, zip(*pairs, strict=True))) for tag, pairs in points.items()}


def plain_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Finite numbers and text."""
    return {
        str(key): value if isinstance(value, int | float) and abs(value) < math.inf else str(value)
        for key, value in values.items()
    }


def our_files(folder: Path) -> list[Path]:
    """The event files that an `EventLog` wrote there, oldest first."""
    return sorted(path for path in folder.glob("events.*") if _OUR_FILE.fullmatch(path.name))


def tags_in(file: Path) -> set[str]:
    """Those of its curves."""
    events = LegacyEventFileLoader(str(file)).Load()
    return {value.tag for event in events for value in event.summary.value if value.HasField("simple_value")}


def report_runs(
    names: Iterable[str], out: Path, fill: Callable[[EventLog, str, str], None]
) -> dict[str, bytes]:
    """A report's event files. `fill` gets each run's log, its name, and a name for it in the HParams view."""
    files = {}
    for number, name in enumerate(names, start=1):
        folder, content = file_name(number, name), io.BytesIO()
        fill(EventLog(content), name, f"{out.name}/{folder}")
        files[f"tensorboard/{folder}/{_new_name()}"] = content.getvalue()
    return files


def run_marks(names: Iterable[str]) -> dict[str, bytes]:
    """What tells the files of `report_runs` from others."""
    glob = f"events.out.tfevents.*.{'[0-9]' * 6}.*"
    return {f"tensorboard/{file_name(*each)}/{glob}": b".*_hparams_" for each in enumerate(names, start=1)}


def file_name(number: int, name: str) -> str:
    """Safe and distinct, whatever an agent or a group is called."""
    return f"{number:02}_" + re.sub(r"[^\w@+=.-]+", "_", name)[-80:]


def _new_name() -> str:
    return f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"  # they are read in order of name


def _curves_until(files: list[Path], iterations: int) -> list[Any]:
    """Without the settings and final figures. An event on a cost's axis belongs with the one before it."""
    kept: list[tuple[int, Any]] = []
    iteration = 0
    for event in (event for file in files for event in LegacyEventFileLoader(str(file)).Load()):
        tag = event.summary.value[0].tag if event.summary.value else None
        if event.session_log.status == SessionLog.START:
            kept = [each for each in kept if each[0] < event.step]
        elif tag and not tag.startswith(("_hparams_", "final/")):
            iteration = iteration if tag.startswith("error_by_") else event.step
            kept.append((iteration, event))
    return [event for iteration, event in kept if iteration <= iterations]

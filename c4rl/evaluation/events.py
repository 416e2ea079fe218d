"""TensorBoard event files, written without torch and without a background thread."""

import io
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from c4rl.compiled import Array


class EventLog:
    """One TensorBoard run. Whatever earlier files hold from `first_step` on is hidden by this one."""

    def __init__(self, folder: Path | None, first_step: int = 0) -> None:
        path = Path(os.devnull)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"  # read in order of name
        self._file = path.open("wb", buffering=0)
        self._records = RecordWriter(self._file)
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, figures: Mapping[str, float | None], step: int) -> None:
        values = [
            Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items() if value is not None
        ]
        self._write(step=step, summary=Summary(value=values))

    def image(self, tag: str, pixels: Array, step: int) -> None:
        png = io.BytesIO()
        Image.fromarray(pixels).save(png, "PNG")
        height, width, _ = pixels.shape
        image = Summary.Image(height=height, width=width, colorspace=3, encoded_image_string=png.getvalue())
        self._write(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def hparams(self, values: Mapping[str, Any], name: str, step: int = 0) -> None:
        """The HParams view shows these beside the last value of each scalar."""
        plain = {
            key: value if isinstance(value, int | float) else str(value) for key, value in values.items()
        }
        self._write(step=step, summary=hparams_pb(plain, trial_id=name))

    def close(self) -> None:
        self._file.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())

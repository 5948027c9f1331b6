"""`framescope train`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framescope.cli import options
from framescope.cli.terminal import say
from framescope.errors import SettingsError

if TYPE_CHECKING:
    from framescope.functions.mot import MotFile
    from framescope.training.examples import Example


def train(
    source: Annotated[str, typer.Argument(help="A video or image file, or a folder or pattern of images.")],
    boxes: Annotated[
        Path, typer.Option(metavar="FILE", help="MOT text. Frames that it does not mention are not used.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.yml", help="The model to write.")],
    device: options.Device = "auto",
    reader: options.Reader = "auto",
) -> None:
    """Train a HOG model for a rigid object from a few boxes."""
    from framescope.export.output import replacing
    from framescope.functions.mot import MotFile
    from framescope.training.fit import train_on

    if output.suffix.lower() not in (".yml", ".yaml", ".xml"):
        raise SettingsError(f"the model's name must end in .yml or .xml, which OpenCV goes by, unlike {output}")
    labels = MotFile.load(boxes)
    if not len(labels.frames):
        raise SettingsError(f"{boxes} holds no boxes")
    with replacing(output, [source, boxes]) as file:
        model = train_on(_examples(source, labels, reader), device)
        file.write(model.text(xml=output.suffix.lower() == ".xml").encode())
    width, height = model.geometry.window
    say(f"window: {width}×{height} pixels", str(model.training), f"model: {output}")


def _examples(source: str, labels: "MotFile", reader: str) -> Iterator["Example"]:
    """The frames that the file mentions, as the detector would see them. A box with a score of 0 is ignored."""
    import numpy as np

    from framescope.capture import is_live
    from framescope.config.model import Config
    from framescope.engine.pipeline import Pipeline
    from framescope.training.examples import Example

    if is_live(source):
        raise SettingsError("train needs frames that it can read again; record the live source first")
    first, last, seen = int(labels.frames[0]), int(labels.frames[-1]), -1
    with Pipeline(Config(functions={}), "reference") as pipeline:
        run = pipeline.run(source, "image", frames=(first, last + 1), reader=reader)
        with contextlib.closing(run):
            for result in run:
                seen, rows = result.frame, labels.boxes[labels.rows_of(result.frame)]
                if len(rows) and result.image is not None:
                    image = (result.image >> (result.bits - 8)).astype(np.uint8)
                    name, counts = f"frame {result.frame + 1} of {labels.source}", rows[:, 4] != 0
                    yield Example(name, image, rows[counts, :4], rows[~counts, :4])
    if seen < last:
        raise SettingsError(f"{labels.source} has a box in frame {last + 1}, but {source} has only {seen + 1} frames")

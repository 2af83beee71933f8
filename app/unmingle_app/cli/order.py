"""What a command asks for of each recording."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from unmingle.audio.paths import check_readable, open_files
from unmingle.output.folders import drafting, possible_tracks
from unmingle.pipeline.debleeding import result_names
from unmingle.schema.options import Options


@dataclass(frozen=True)
class Order:
    options: Options
    references: Sequence[Path]
    activity: Path | None
    overwrite: bool
    own_files: bool = False
    """Whether the results are the input files without their bleed, in place of the tracks."""

    def destination(
        self, audio: Sequence[Path], folder: Path, others: Sequence[Path] = ()
    ) -> AbstractContextManager[Path]:
        """A draft of the folder, whose files replace no input and none of the `others`."""
        inputs = [*audio, *self.references, *filter(None, [self.activity])]
        check_readable(inputs)
        with ExitStack() as stack:
            own = result_names(open_files(audio, stack)) if self.own_files else None
        expected = own or possible_tracks(self.options)
        return drafting(
            folder, overwrite=self.overwrite, inputs=[*inputs, *others], expected=expected
        )

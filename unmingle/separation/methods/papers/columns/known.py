"""A mixing matrix that is known, for studying the other stages alone (2015, section IV-D)."""

from dataclasses import dataclass

import numpy as np

from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, unreported
from unmingle.dsp.arrays import Columns, unit_columns
from unmingle.dsp.whitening import Mixture
from unmingle.separation.stages import MixingEstimate


@dataclass(frozen=True, eq=False)
class KnownMixing:
    """Takes the true columns through the mixture's whitening."""

    columns: Columns
    """At the microphones, of any scale, for the STFT's bins from 0 Hz up. Those above the last bin
    that holds sound are not used."""

    def __call__(
        self,
        mixture: Mixture,
        sources: int,
        *,
        rng: np.random.Generator,
        progress: Progress = unreported,
    ) -> MixingEstimate:
        forward, columns = mixture.whitening.forward, np.asarray(self.columns, np.complex128)
        bins, _, channels = forward.shape
        if columns.shape[1:] != (channels, sources) or len(columns) < bins:
            raise InputError(
                "invalid_shape",
                f"The known mixing is {columns.shape}. Give (bins, {channels} channels, {sources} "
                f"sources), with at least {bins} of the window's bins.",
            )
        if not np.isfinite(columns[:bins]).all():
            raise InputError("invalid_option", "The known mixing holds a NaN or an infinity.")
        return MixingEstimate(unit_columns(forward @ columns[:bins]))

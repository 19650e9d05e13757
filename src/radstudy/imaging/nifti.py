"""A NIfTI file's voxels, a part at a time. ITK would turn NaN and infinity into 0, and pass over a damaged file."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip

_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}


class Voxels:
    """`dtype` is that of the values, once the header's slope and intercept are applied."""

    def __init__(self, file: Any) -> None:
        header = file.read(348)
        order = {struct.pack("<i", 348): "<", struct.pack(">i", 348): ">"}.get(header[:4])
        kind = order and _TYPES.get(struct.unpack_from(f"{order}h", header, 70)[0])
        if not kind:
            raise OSError("it is not NIfTI-1 with real-valued voxels")
        offset, slope, intercept = struct.unpack_from(f"{order}3f", header, 108)
        file.seek(max(int(offset), 348))
        self._file, self._stored = file, np.dtype(f"{order}{kind}")
        self._slope = slope if math.isfinite(slope) and slope else 1.0
        self._intercept = intercept if math.isfinite(intercept) else 0.0
        self._scaled = (self._slope, self._intercept) != (1, 0)
        self.dtype = np.dtype("f4" if self._scaled and kind != "f8" else kind)

    def fill(self, out: np.ndarray) -> np.ndarray:
        """A contiguous array of `dtype`, filled with the file's next voxels."""
        stored = out if out.dtype == self._stored else np.empty(out.shape, self._stored)
        if self._file.readinto(stored.reshape(-1).view(np.uint8).data) != stored.nbytes:
            raise EOFError("it ends before its last voxel")
        if stored is not out:
            out[:] = stored
        if self._scaled:
            out[:] = out.astype(float) * self._slope + self._intercept
        return out


@contextmanager
def voxels_of(path: Path) -> Iterator[Voxels]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    with igzip.open(path) if zipped else path.open("rb") as file:
        yield Voxels(file)
        file.read(1)  # reaching the end verifies the checksum

"""A DICOM series as a volume: Hounsfield units for CT, body-weight SUV for PET."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radstudy.imaging.dicom.files import open_dicom, reading
from radstudy.imaging.dicom.stack import stack
from radstudy.imaging.dicom.suv import suv_factors
from radstudy.imaging.volume import Volume

_RESCALE = "PixelValueTransformationSequence"


def read_series(files: Sequence[Path], source: Path) -> Volume:
    """The one image series among the files, as float32. `source` names it in errors."""
    ordered = stack(files, source)
    headers = [part.header for part in ordered.slices]
    factors = suv_factors(headers, source) if headers[0].get("Modality") == "PT" else np.ones(len(headers))
    volume = np.empty((len(headers), headers[0].Rows, headers[0].Columns), np.float32)
    by_file: dict[Path, list[int]] = {}
    for at, part in enumerate(ordered.slices):
        by_file.setdefault(part.path, []).append(at)
    for path, places in by_file.items():
        with reading(path):
            dataset = open_dicom(path, pixels=True)
            assert dataset is not None
            frames = dataset.pixel_array.reshape(-1, *volume.shape[1:])
            for at in places:
                part = ordered.slices[at]
                slope, intercept = part.tag(_RESCALE, "RescaleSlope", 1), part.tag(_RESCALE, "RescaleIntercept", 0)
                volume[at] = (frames[part.frame] * float(slope) + float(intercept)) * factors[at]
    return Volume(volume, ordered.spacing, ordered.origin, ordered.direction)

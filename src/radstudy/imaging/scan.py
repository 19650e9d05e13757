"""One scan in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from radstudy.data.errors import InputError
from radstudy.data.scan_files import Region, ScanFiles
from radstudy.imaging.dicom import is_dicom
from radstudy.imaging.files import read_labels, read_volume
from radstudy.imaging.volume import Volume, bounding_box


@dataclass(frozen=True)
class Scan:
    """Images by sequence, and regions by name. A region is true or non-zero inside, and may lie on any grid."""

    images: Mapping[str, Volume]
    regions: Mapping[str, Volume]


def load_scan(files: ScanFiles) -> Scan:
    """Regions are cropped to their voxels. An image is read each time it is asked for, so one is held at a time."""
    labels = {name: read_labels(files.masks[name]) for name in {region.mask for region in files.regions.values()}}
    regions = {
        name: _selected(labels[region.mask], region, files.masks[region.mask]) for name, region in files.regions.items()
    }
    return Scan(_ImagesOnDisk(files.images), regions)


def with_label(files: ScanFiles, label: int | None) -> ScanFiles:
    """With `extraction.label` for each region that names no labels of its own in a label image."""
    if label is None:
        return files
    regions = {
        name: region if region.labels or is_dicom(files.masks[region.mask]) else Region(region.mask, (label,))
        for name, region in files.regions.items()
    }
    return replace(files, regions=regions)


def _selected(labels: Volume, region: Region, path: Path) -> Volume:
    inside = np.zeros(labels.array.shape, bool) if region.labels else labels.array != 0
    for label in region.labels:
        if not str(label).isdecimal() or int(label) == 0:
            raise InputError(f"{path} has numbered labels, so {label!r} cannot name a region. Use numbers from 1.")
        inside |= labels.array == int(label)
    return labels.holding(inside).cropped(bounding_box(inside))


class _ImagesOnDisk(Mapping[str, Volume]):
    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths

    def __getitem__(self, sequence: str) -> Volume:
        return read_volume(self._paths[sequence], compact=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

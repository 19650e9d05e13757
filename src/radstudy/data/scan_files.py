"""Where one scan's images and masks are on disk."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Region:
    """The voxels of one mask that hold any of the labels; with no labels, every non-zero voxel.

    Labels are numbers, or the names of structures in an RTSTRUCT or SEG file.
    """

    mask: str
    labels: tuple[int | str, ...] = ()


@dataclass(frozen=True)
class ScanFiles:
    """One row of a manifest. Preprocessing turns one into another, whose files are in the cache."""

    patient: str
    scan: str
    images: dict[str, Path]
    masks: dict[str, Path]
    regions: dict[str, Region]
    helper_masks: dict[str, Path] = field(default_factory=dict)  # `aux:NAME` columns: brain, exclusion, reference

    @property
    def name(self) -> str:
        return f"{self.patient} {self.scan}".rstrip()

"""Writing the cache's images, as MetaImage files that any viewer opens."""

from pathlib import Path

import numpy as np

from radstudy.imaging.volume import Volume, slabs_of

_TYPES = {"uint8": "UCHAR", "int32": "INT", "float32": "FLOAT"}  # what preprocessing makes


def write_mha(volume: Volume, path: Path) -> None:
    """ITK's writer would need a second copy of the voxels, and keep other workers waiting."""
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    numbers = {
        "TransformMatrix": volume.direction.T,
        "Offset": volume.origin,
        "ElementSpacing": volume.spacing,
        "DimSize": np.array(array.shape[::-1]),
    }
    header = ["ObjectType = Image", "NDims = 3", "BinaryData = True", "BinaryDataByteOrderMSB = False"]
    header += [f"{key} = {' '.join(map(repr, values.ravel().tolist()))}" for key, values in numbers.items()]
    header += [f"ElementType = MET_{_TYPES[array.dtype.name]}", "ElementDataFile = LOCAL", ""]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        for slab in slabs_of(array.shape):
            file.write(np.ascontiguousarray(array[slab], array.dtype.newbyteorder("<")).data)

"""Extraction speed and memory against pyradiomics and pictologics, from files to a table, on one thread (Linux).

    python benchmarks/extraction.py [../shared/data] [--pictologics PYTHON] [--only WORKLOAD ...] [--no-pyradiomics]

PYTHON is an interpreter with pictologics 0.9 installed, which needs Python 3.12.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

BRATS_REGIONS = {"ET": [4], "TC": [1, 4], "WT": [1, 2, 4]}
FILTERS: dict[str, dict] = {name: {} for name in ("Original", "Wavelet", "Square", "SquareRoot", "Logarithm")}
FILTERS |= {"Exponential": {}, "Gradient": {}, "LoG": {"sigma": [1.0, 3.0]}}
TUNED = {"preCrop": True, "additionalInfo": False}
IBSI = {
    "vocabulary": "ibsi",
    "families": ["morph", "stat", "ih", "ivh", "cm", "rlm", "szm", "dzm", "ngt", "ngl"],
    "exclude": ["morph_moran_i", "morph_geary_c"],
}
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")


def brats(folder: Path, sequences: tuple[str, ...]) -> list[dict]:
    return [
        {"images": {name: str(case / f"{name}.nii.gz") for name in sequences}, "mask": str(case / "seg.nii.gz")}
        for case in sorted(folder.glob("Brats*"))
    ]


def generated_ct(folder: Path, dtype: str = "int16", radius: int = 40) -> dict:
    """512 x 512 x 400 voxels of noise over a body, and a round region: 270,000 voxels at the default radius."""
    image, mask = folder / f"ct-{dtype}.nii.gz", folder / f"ct-mask-{radius}.nii.gz"
    random, (z, y, x) = np.random.default_rng(0), np.ogrid[:400, :512, :512]

    def write(array: np.ndarray, path: Path) -> None:
        volume = sitk.GetImageFromArray(array)
        volume.SetSpacing([0.8, 0.8, 1.0])
        sitk.WriteImage(volume, path)

    if not image.exists():
        body = np.where((y - 256) ** 2 + (x - 256) ** 2 < 200**2, 40, -1000)[0]
        write(
            np.stack([(body + random.normal(0, 40, body.shape)).astype(np.int16) for _ in range(400)], dtype=dtype),
            image,
        )
    if not mask.exists():
        write(((z - 200) ** 2 + (y - 230) ** 2 + (x - 300) ** 2 < radius**2).view(np.uint8), mask)
    return {"images": {"CT": str(image)}, "mask": str(mask)}


def with_small_region(scan: dict, folder: Path) -> dict:
    mask = sitk.ReadImage(scan["mask"]) * 0
    mask[120:123, 120:123, 75:78] = 1
    sitk.WriteImage(mask, folder / "small-mask.nii.gz")
    return scan | {"mask": str(folder / "small-mask.nii.gz")}


def timed(python: str, job: dict, **environment: str) -> dict:
    command = [python, str(Path(__file__).with_name("extraction_sides.py")), json.dumps(job)]
    done = subprocess.run(
        command, env=os.environ | dict.fromkeys(THREAD_LIMITS, "1") | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--pictologics")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--no-pyradiomics", action="store_true")
    arguments = parser.parse_args()
    scratch = Path(tempfile.gettempdir()) / "radstudy-extraction-benchmark"
    scratch.mkdir(exist_ok=True)
    four, one = (
        brats(arguments.data / "brats", ("t1", "t1ce", "t2", "flair")),
        brats(arguments.data / "brats", ("t1ce",)),
    )
    warm_up = brats(arguments.data / "brats-cropped", ("t1ce",))[14:15]
    lesion, ct = {"lesion": [1]}, [generated_ct(scratch)]
    workloads = {
        "brats": (four, BRATS_REGIONS, {}, {"Original": {}}),
        "filters": (one, BRATS_REGIONS, {}, FILTERS),
        "bin-width-5": (four, BRATS_REGIONS, {"binWidth": 5}, {"Original": {}}),
        "ct": (ct, lesion, {}, {"Original": {}}),
        "small": ([with_small_region(one[0], scratch)], lesion, {}, {"Original": {}}),
    }

    def report(workload: str, label: str, python: str, tool: str, settings: dict, against: dict | None = None) -> dict:
        scans, regions, *_ = workloads[workload]
        job = {"tool": tool, "scans": scans, "regions": regions, "settings": settings, "warm_up": warm_up}
        run = timed(python, job | {"repeats": 5 if tool != "pyradiomics" and "ct-" not in workload else 1})
        line = f"{workload:12} {label:32} {run['features']:5} features  {run['cpu'] / len(scans):7.3f} s CPU a scan"
        line += f"  {run['wall'] / len(scans):7.3f} s wall  {run['peak_mb']:5.0f} MiB"
        if run["loading"]:
            line += f"  {(run['cpu'] - run['loading']) / len(scans):.3f} s without loading"
        print(line + (f"  {run['cpu'] / against['cpu']:.1f}x ours" if against else ""), flush=True)
        return run

    for workload, (_, _, setting, image_types) in workloads.items():
        if arguments.only and workload not in arguments.only:
            continue
        for label, extra in {"defaults": {}, "preCrop": TUNED}.items():
            params = {"setting": {"binWidth": 25} | setting | extra, "imageType": image_types}
            (scratch / "params.json").write_text(json.dumps(params))
            ours = report(
                workload, f"radstudy, {label}", sys.executable, "radstudy", {"params": str(scratch / "params.json")}
            )
            if not arguments.no_pyradiomics:
                report(workload, f"pyradiomics, {label}", sys.executable, "pyradiomics", params, ours)
        if workload != "filters":  # pictologics has IBSI-2's filters, which are not these
            width = {"bin_width": setting["binWidth"], "bin_count": None} if setting else {}
            ours = report(workload, "radstudy, IBSI", sys.executable, "radstudy", IBSI | width)
            bins = {"method": "FBS", "bin_width": 5, "min_val": 0} if setting else {"method": "FBN", "n_bins": 32}
            if arguments.pictologics:
                report(workload, "pictologics", arguments.pictologics, "pictologics", bins, ours)
    if not arguments.only or "memory" in arguments.only:
        heavy = {
            "filters": [name.lower() for name in FILTERS],
            "log_sigmas": [1, 3, 5],
            "normalize": True,
            "normalize_scale": 100,
        }
        report("ct", "radstudy, normalised, filters", sys.executable, "radstudy", heavy)
        report("ct", "radstudy, and resampled to 1 mm", sys.executable, "radstudy", heavy | {"spacing": [1, 1, 1]})
        report("ct", "radstudy, all of IBSI", sys.executable, "radstudy", {"vocabulary": "ibsi"})
        for name, scan in {
            "ct-float": generated_ct(scratch, "float32"),
            "ct-double": generated_ct(scratch, "float64"),
            "ct-organ": generated_ct(scratch, radius=85),
        }.items():
            workloads[name] = ([scan], lesion, {}, {})
            report(name, "radstudy, defaults", sys.executable, "radstudy", {})
            report(name, "radstudy, normalised, filters", sys.executable, "radstudy", heavy)
    if not arguments.only or "first-use" in arguments.only:
        for name, settings in {
            "pyradiomics": {"filters": ["original", "wavelet"]},
            "ibsi": {"vocabulary": "ibsi"},
        }.items():
            job = {"tool": "radstudy", "scans": warm_up, "regions": lesion, "settings": settings, "warm_up": warm_up}
            with tempfile.TemporaryDirectory() as compiled:
                cold, warm = (timed(sys.executable, job | {"repeats": 1}, NUMBA_CACHE_DIR=compiled) for _ in range(2))
            print(f"first use, {name}: {cold['first_use']:.1f} s CPU, and {warm['first_use']:.1f} s once compiled")


if __name__ == "__main__":
    main()

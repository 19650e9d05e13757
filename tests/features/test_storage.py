"""How a scan happens to be stored does not change its features."""

import numpy as np
import pytest
import SimpleITK as sitk

from radstudy.data.scan_files import Region, ScanFiles
from radstudy.features.extraction import extract_scan
from radstudy.imaging.scan import load_scan
from radstudy.imaging.volume import Volume

FILTERED = {"filters": ["original", "wavelet", "log", "gradient"], "log_sigmas": [1.5]}


@pytest.fixture
def stored(tmp_path, lesion):
    def as_(image_order, mask_order, ending, settings):
        paths = [tmp_path / f"{name}{ending}" for name in ("image", "mask")]
        for array, order, path in zip(lesion, (image_order, mask_order), paths, strict=True):
            volume = Volume(array, np.array([0.9, 1.0, 3.0]), np.array([-101.3, 47.7, 12.1]), np.eye(3))
            sitk.WriteImage(sitk.DICOMOrient(volume.to_sitk(), order), path)
        return extract_scan(ScanFiles("p", "", {"I": paths[0]}, {"m": paths[1]}, {"R": Region("m")}), settings)

    return as_


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize(
    "settings",
    [
        FILTERED,
        FILTERED | {"force_2d": True},
        FILTERED | {"spacing": [2, 2, 2]},
        FILTERED | {"spacing": [0.9, 1, 1], "interpolator": "linear"},
        {"vocabulary": "ibsi", "spacing": [2, 2, 2], "aggregations": ["2D_avg", "3D_comb"], "round_intensities": True},
    ],
)
def test_orientation(stored, ending, settings):
    expected = stored("LPS", "LPS", ending, settings)
    for orders in [("RAS", "RAS"), ("LPS", "RAI"), ("SAL", "PIR"), ("RPI", "LPS")]:
        assert stored(*orders, ending, settings) == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_the_stored_orientation_is_one_setting_away(stored):
    lps, ras = (stored(order, order, ".nrrd", FILTERED | {"orientation": "stored"}) for order in ("LPS", "RAS"))
    assert lps == stored("LPS", "LPS", ".nrrd", FILTERED)
    assert lps["I_R_wavelet-LLH_glcm_Contrast"] != pytest.approx(ras["I_R_wavelet-LLH_glcm_Contrast"], rel=1e-3)


@pytest.mark.parametrize(("offset", "narrowed"), [(0.25, True), (0.1, False)])
@pytest.mark.parametrize(
    "settings", [FILTERED, {"spacing": [2, 2, 2]}, {"normalize": True, "filters": ["square"], "bin_count": 9}]
)
def test_doubles_are_held_in_half_the_memory_only_if_that_changes_nothing(tmp_path, lesion, offset, narrowed, settings):
    values, found = lesion[0].astype(float), []
    values[-1] += offset
    sitk.WriteImage(sitk.GetImageFromArray(lesion[1].view("u1")), tmp_path / "m.nii")
    for path in (tmp_path / "i.nrrd", tmp_path / "i.nii"):
        sitk.WriteImage(sitk.GetImageFromArray(values), path)
        scan = ScanFiles("p", "", {"I": path}, {"m": tmp_path / "m.nii"}, {"R": Region("m")})
        found.append(extract_scan(scan, settings))
    assert load_scan(scan).images["I"].array.itemsize == (4 if narrowed else 8)
    assert found[0] == found[1]

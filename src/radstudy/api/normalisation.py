"""radstudy normalisation"""

from pathlib import Path

from radstudy.api._launch import launched
from radstudy.config.compose import Composer
from radstudy.data.tables import write_table
from radstudy.reporting.stability import normalisation_figure
from radstudy.reporting.style import save_figure
from radstudy.study.normalisation import NormalisationStudy, normalisation_study


def normalisation(*overrides: str, diameter: float = 10.0, config_dir: str | Path | None = None) -> NormalisationStudy:
    """Compare normalisation methods on repeated scans, and write tables and a box plot into the folder `out`."""
    composer = Composer(overrides, config_dir)
    config = composer.single_config()
    with launched(composer):
        study = normalisation_study(config, diameter)
    for name, table in {"icc": study.iccs, "summary": study.summary, "tests": study.tests}.items():
        write_table(table, study.folder / f"{name}.csv")
    save_figure(normalisation_figure(study.iccs, study.tests), study.folder / "icc")
    return study

"""radstudy registry"""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from radstudy.tracking.aliases import check_reason, history
from radstudy.tracking.card import model_card
from radstudy.tracking.evaluations import evaluated_scopes
from radstudy.tracking.exchange import export_version, import_folder
from radstudy.tracking.promotion import Promotion, roll_back
from radstudy.tracking.registry import (
    RECALIBRATED,
    aliases_of,
    check_names,
    find_version,
    registered_names,
    require_name,
    versions_of,
)
from radstudy.tracking.store import Store


def registry() -> "Registry":
    """The study's registered models: `radstudy.registry().rollback("gbm")`."""
    return Registry()


class Registry:
    """`model` is NAME@ALIAS, NAME/VERSION, or NAME for its champion."""

    def list(self, name: str | None = None) -> pd.DataFrame:
        """A row for each version, with its concordance on each cohort that it was evaluated on."""
        store, rows = Store(), []
        if name is not None:
            require_name(store, name)
        for model in registered_names(store) if name is None else [name]:
            aliases, moves = aliases_of(store, model), history(store, model)
            for version in versions_of(store, model):
                run, own = version.run, [move for move in moves if move.version == version.number]
                remarks = {
                    "forced": any(move.overridden for move in own),
                    "recalibrated": RECALIBRATED in version.tags,
                    "imported": run is None,
                    "not gated": not any(move.action == "promote" for move in own),
                }
                keys = [f"{scope}/{run.metric}" for scope in evaluated_scopes(run)] if run else []
                rows.append(
                    {
                        "name": model,
                        "version": version.number,
                        "aliases": ", ".join(alias for alias in aliases if aliases[alias] == version.number),
                        "run": run.id[:8] if run else "",
                        "remarks": ", ".join(remark for remark, holds in remarks.items() if holds),
                        **({key: run.metrics.get(key) for key in keys} if run else {}),
                    }
                )
        return pd.DataFrame(rows, columns=None if rows else ["name", "version", "aliases", "run", "remarks"])

    def history(self, name: str) -> pd.DataFrame:
        """Who moved which alias, when and why."""
        require_name(store := Store(), name := name.partition("@")[0])
        rows = [asdict(move) | {"forced": ", ".join(dict.fromkeys(move.overridden))} for move in history(store, name)]
        columns = ["time", "user", "action", "alias", "version", "previous", "forced", "reason"]
        return pd.DataFrame(rows, columns=columns, dtype=object)

    def card(self, model: str) -> str:
        """The model card, in Markdown."""
        return model_card(find_version(Store(), model))

    def rollback(
        self, name: str, alias: str = "champion", to: int | None = None, reason: str = "", trust: bool = False
    ) -> Promotion:
        """Return an alias to the version that held it before, or to an earlier holder `to`."""
        check_reason(reason)
        name, _, named = name.partition("@")
        return roll_back(Store(), name, named or alias, to, reason, trust)

    def export(self, model: str, out: str | Path, trust: bool = False) -> Path:
        """Write a folder that `predict`, `serve`, `import_` and MLflow take, with no store."""
        export_version(find_version(Store(), model), Path(out), trust)
        return Path(out)

    def import_(
        self,
        folder: str | Path,
        name: str,
        alias: str = "imported",
        trust: bool = False,
        force: bool = False,
        reason: str = "",
    ) -> Promotion:
        """Register an exported model. It passes no gate, so the alias champion needs `force`."""
        check_names(name, alias)
        check_reason(reason)
        return import_folder(Path(folder), name, alias, trust, force, reason)

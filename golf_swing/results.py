"""The folder that `golf-swing analyze` fills. It only ever holds the results of one swing."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from golf_swing.analysis.report import is_report, report_html
from golf_swing.analysis.summary import is_summary
from golf_swing.analysis.swing import Swing
from golf_swing.analysis.tables import FIRST_COLUMNS, series, table_csv
from golf_swing.replay import ANALYSIS_VIDEO
from panda_core.errors import ParameterError
from panda_core.files import Outputs, is_recognised, starts_with


class Results:
    """Making one refuses a folder in which somebody else's file would be lost."""

    def __init__(
        self, folder: Path, with_video: bool, force: bool, inputs: Iterable[Path | None]
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise ParameterError(f"--out must be a folder, but {folder} is a file")
        self.report, self.video = folder / "report.html", folder / "replay.mp4"
        self._summary = folder / "summary.json"
        self._tables = {name: folder / f"{name}.csv" for name in FIRST_COLUMNS}
        files = {self._summary: is_summary, self.report: is_report}
        files |= {self._tables[name]: starts_with(start) for name, start in FIRST_COLUMNS.items()}
        if with_video or self._has_our_video():
            files[self.video] = ANALYSIS_VIDEO.recognise
        self._outputs = Outputs(files, force, inputs, make_folders=True)
        self._owns_video = self.video in files

    def write(self, swing: Swing, summary: dict[str, Any], name: str, video: bytes | None) -> None:
        """With no `video`, that of an earlier swing goes, and any other stays."""
        contents: dict[Path, bytes | None] = {}
        if video or (self._owns_video and self._has_our_video()):
            contents[self.video] = video
        for table, columns in series(swing).items():
            contents[self._tables[table]] = table_csv(swing.time, columns)
        contents[self._summary] = f"{json.dumps(summary, indent=2)}\n".encode()
        contents[self.report] = report_html(swing, summary, name)
        self._outputs.write(contents)

    def _has_our_video(self) -> bool:
        return is_recognised(self.video, ANALYSIS_VIDEO.recognise)

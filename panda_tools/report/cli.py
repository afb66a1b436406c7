"""Writes one HTML page about a run that `ros2 bag record` or `./run demo --record` recorded."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from panda_core.errors import PandaError
from panda_core.files import FORCE_HELP, Outputs
from panda_core.render.html_report import Page, page_titled
from panda_tools.report.bag import BagError
from panda_tools.report.options import BAG_HELP, add_run_options, files_of, name_of, read_run
from panda_tools.report.sections import SECTIONS

_TITLE = "Panda run: "


def write_report(options: argparse.Namespace) -> Path:
    name = name_of(options.bag)
    out = options.out or Path(f"{name.removesuffix('.mcap').removesuffix('.db3')}.html")
    if out.suffix.lower() not in (".html", ".htm") or not out.parent.is_dir():
        raise BagError(f"--out must be an .html file in a folder that exists, not {out}")
    outputs = Outputs({out: page_titled(_TITLE)}, options.force, files_of(options.bag))
    (run, sentences), page = read_run(options), Page(_TITLE + name)
    for sentence in sentences:
        page.text(sentence)
    for note in run.notes:
        page.note(note)
        print(f"warning: {note}", file=sys.stderr)
    for title, section in tqdm(SECTIONS.items(), "drawing", unit=" sections", disable=None):
        page.heading(title)
        section(page, run)
    outputs.write({out: page.html()})
    return out


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="panda-report", description=__doc__)
    parser.add_argument("bag", type=Path, help=BAG_HELP)
    parser.add_argument("-o", "--out", type=Path, help="default: the bag's name, with .html")
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)
    parser.add_argument("--namespace", help="which arm, if the bag has several")
    parser.add_argument("--model", default="", help="the arm's MJCF; default: the scene in the bag")
    add_run_options(parser)
    try:
        print(write_report(parser.parse_args(arguments)))
    except (PandaError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0

"""Explains a captured golf swing, or learns one."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from types import ModuleType
from typing import Any

from golf_swing import example
from golf_swing.analysis.summary import summarise
from golf_swing.analysis.swing import Options, analyse
from golf_swing.learning import playing
from golf_swing.learning.checkpoint import Checkpoint, saved_options
from golf_swing.model.scene import is_scene, scene_xml
from golf_swing.model.subject import CLUBS, Subject
from golf_swing.replay import ANALYSIS_VIDEO, POLICY_VIDEO, Replay
from golf_swing.results import Results
from panda_core.errors import PandaError, ParameterError
from panda_core.files import FORCE_HELP, Outputs, is_stream
from sim_com_node.viewer import require_viewer

_SWINGS = 64


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _subject(options: argparse.Namespace) -> Subject:
    return Subject(
        **_given(options, "height", "mass", "left_handed"), club=CLUBS[options.club or "driver"]
    )


def _training() -> ModuleType:
    try:
        return importlib.import_module("golf_swing.learning.training")
    except ModuleNotFoundError as error:
        raise PandaError(f'{error}. In the checkout, run: pip install ".[golf,train]"') from None


def _analyze(options: argparse.Namespace) -> None:
    _subject(options)
    inputs = options.file, options.markers
    results = Results(options.out, not options.no_video, options.force, inputs)
    swing = analyse(
        options.file, Options(**_given(options, *(each.name for each in fields(Options))))
    )
    summary, replay = summarise(swing), Replay.of(swing)
    speed = summary["club_head_speed_mps"]
    print(
        *summary["notes"],
        f"Club-head speed: {f'{speed:.1f} m/s' if speed else 'not measured'}",
        sep="\n",
        flush=True,
    )
    video = failure = None
    try:
        video = None if options.no_video else replay.video(ANALYSIS_VIDEO, results.video)
    except PandaError as error:  # A machine that cannot draw still gets the report.
        failure = error
    results.write(swing, summary, options.file.name, video)
    if not video and results.video.exists():
        print(f"warning: {results.video} is not of this swing, and was left", file=sys.stderr)
    print(f"Report: {results.report}", flush=True)
    if failure:
        raise failure
    if options.viewer != "none":
        replay.watch(options.viewer)


def _model(options: argparse.Namespace) -> None:
    outputs = Outputs({options.out: is_scene}, options.force)
    outputs.write({options.out: scene_xml(_subject(options)).encode()})


def _example(options: argparse.Namespace) -> None:
    outputs = Outputs({options.out: example.is_example}, options.force)
    swing = example.simulate(_subject(options))
    markers = {label: 1000 * points for label, points in swing.markers.items()}
    outputs.write({options.out: example.c3d_content(markers)})
    print(
        f"It struck the ball at {swing.head_speed:.1f} m/s."
        if swing.head_speed
        else "It missed the ball.",
        file=sys.stderr if is_stream(options.out) else sys.stdout,
    )


def _train(options: argparse.Namespace) -> None:
    if not 0 < options.minutes < 1e6 or options.seed < 0:
        raise ParameterError("--minutes must be positive, and --seed 0 or more")
    given = _given(options, "height", "mass", "left_handed", "club", "action")
    checkpoint = Checkpoint(options.folder, given, options.force)
    _training().train(checkpoint, options.minutes, options.seed)
    print(f"Saved. Run this again to go on, or: golf-swing play {options.folder}")


def _play(options: argparse.Namespace) -> None:
    saved, video = saved_options(options.folder), options.video
    if video and video.suffix.lower() not in (".gif", ".mp4"):
        raise ParameterError("--video must be a .gif or .mp4 file")
    outputs = Outputs({video: POLICY_VIDEO.recognise} if video else {}, options.force)
    trained, untrained = _training().load_policies(options.folder)
    print("Untrained:", playing.play(untrained, _SWINGS, **saved))
    print("Trained:", swings := playing.play(trained, _SWINGS, **saved), flush=True)
    replay = Replay(swings.model, swings.poses, swings.rate)
    if video:
        outputs.write({video: replay.video(POLICY_VIDEO, video)})
    if options.viewer != "none":
        replay.watch(options.viewer)


def _parser() -> argparse.ArgumentParser:
    golfer = argparse.ArgumentParser(add_help=False)
    golfer.add_argument("--height", type=float, help="in metres")
    golfer.add_argument("--mass", type=float, help="in kg")
    golfer.add_argument("--left-handed", action=argparse.BooleanOptionalAction)
    golfer.add_argument(
        "--club", type=str.lower, choices=CLUBS, help="default: driver, or by a capture's length"
    )
    watching = argparse.ArgumentParser(add_help=False)
    watching.add_argument(
        "--viewer", choices=["none", "window", "web"], default="none", help="watch it live"
    )

    parser = argparse.ArgumentParser(prog="golf-swing", description=__doc__)
    parser.set_defaults(viewer="none")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(work: Any, purpose: str, *parents: argparse.ArgumentParser) -> Any:
        own = commands.add_parser(
            work.__name__.strip("_"), help=purpose, description=purpose, parents=parents
        )
        own.set_defaults(work=work)
        own.add_argument("--force", action="store_true", help=FORCE_HELP)
        return own.add_argument

    add = command(_analyze, "fit, explain and replay a captured swing", golfer, watching)
    add("file", type=Path, help="C3D markers, or VideoPose3D's .npy")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--fps", type=float, help="frames a second; an .npy needs it")
    add("--markers", type=Path, metavar="FILE", help="YAML lines of `label: landmark`")
    add("--cutoff", type=float, help="of the smoothing, in Hz")
    add("--no-video", action="store_true")
    command(_model, "write a golfer's MJCF", golfer)(
        "--out", type=Path, required=True, metavar="FILE"
    )
    command(_example, "simulate a swing, and write its C3D", golfer)(
        "--out", type=Path, required=True, metavar="FILE"
    )
    add = command(_train, "learn a swing with PPO; the same folder resumes", golfer)
    add("folder", type=Path)
    add("--minutes", type=float, default=30.0)
    add("--seed", type=int, default=0)
    add("--action", choices=["posture", "torque"], help="default: posture")
    add = command(_play, "show what a policy has learnt", watching)
    add("folder", type=Path)
    add("--video", type=Path, metavar="FILE", help="a .gif or .mp4 to write")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        require_viewer(options.viewer)
        options.work(options)
    except (PandaError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0

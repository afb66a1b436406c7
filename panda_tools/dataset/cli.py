"""Writes a LeRobot dataset from a task's expert, or from bags. Run it again to continue."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from panda_core.errors import PandaError, ParameterError
from panda_core.files import OutputError
from panda_core.parameters import Rule
from panda_envs.datasets.demonstration import Demonstrator
from panda_envs.datasets.lerobot import Dataset
from panda_envs.settings import EnvSettings
from panda_envs.spreading import spread
from panda_tools.dataset.bags import read_with_widths, takes_of

_NUMBERS = {
    "episodes": Rule(50, "How many the expert gives.", (1, 10**7), (), False),
    "seed": Rule(0, "The same one gives the same episodes.", (0, 2**63), (), False),
    "workers": Rule(
        0, "The processes that work at once. 0: one for each core.", (0, 10**5), (), False
    ),
    "fps": Rule(20, "The frames in a second of a bag.", (2, 120), (), False),
}
_OF_EXPERTS, _OF_BAGS = ("episodes", "seed", "workers", "ray", "set"), ("fps", "namespace")
_CAMERAS = ["overview", "wrist"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("panda-dataset", description=__doc__)
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="A task, as PandaMujoco/Stack-v0, or bags.")
    add("--out", type=Path, required=True, help="A new folder, or one to continue.")
    add("--task", help="The sentence that describes the episodes.")
    add("--cameras", help="Their names with commas, or `none`. By default, a bag's are all taken.")
    for name, rule in _NUMBERS.items():
        add(f"--{name}", help=f"{rule.description} The default is {rule.default}.")
    add("--set", action="append", metavar="NAME=VALUE", help="An option of the environment.")
    add("--privileged", action="store_true", default=None, help="Add what only a simulator knows.")
    add("--ray", metavar="ADDRESS", help="The Ray cluster that does the work.")
    add("--namespace", help="The arm's, if a bag has several.")
    return parser


def _number(options: argparse.Namespace, name: str) -> int:
    rule, text = _NUMBERS[name], getattr(options, name)
    return rule.default if text is None else rule.parsed(f"--{name}", text)


def _cameras(options: argparse.Namespace) -> list[str] | None:
    if options.cameras is None:
        return None
    return [name for name in options.cameras.replace(",", " ").split() if name.lower() != "none"]


def _environment_options(options: argparse.Namespace) -> dict[str, Any]:
    rules, cameras, values = EnvSettings.rules(), _cameras(options), {}
    del rules["cameras"], rules["observation"]
    for name, _, text in (pair.partition("=") for pair in options.set or ()):
        if name not in rules:
            raise ParameterError(f"--set has no {name}; choose from {', '.join(rules)}")
        if name == "image_size":
            text = text.replace("x", ",") if not text.isdigit() else f"{text},{text}"
        values[name] = rules[name].parsed(name, text)
    kind = "state" if options.privileged else "pixels"
    return values | {"observation": kind, "cameras": _CAMERAS if cameras is None else cameras}


def _from_expert(options: argparse.Namespace) -> int:
    (name,), total = options.sources, _number(options, "episodes")
    make = Demonstrator(name, _environment_options(options), _number(options, "seed"))
    with Dataset(options.out, make.recipe(), options.task or name.rpartition("/")[2]) as dataset:
        numbers = range(dataset.count, total)
        work = spread(make, numbers, options.ray or "", _number(options, "workers"))
        with contextlib.closing(work):
            for episode in tqdm(work, total=total, initial=dataset.count, unit=" episodes"):
                dataset.add(episode)
        return dataset.count


def _changed(out: Path, episode: int, bag: Path) -> OutputError:
    return OutputError(
        f"episode {episode} of {out} was not made from what {bag} holds now. "
        "If a bag was recorded again, name a new folder"
    )


def _from_bags(options: argparse.Namespace) -> int:
    paths, fps, cameras = [*map(Path, options.sources)], _number(options, "fps"), _cameras(options)
    bags = [str(path.resolve()) for path in paths]
    recipe = {"source": bags, "fps": fps, "cameras": cameras, "namespace": options.namespace}
    if missing := [path for path in paths if not path.exists()]:
        raise ParameterError(f"{missing[0]} does not exist")
    with Dataset(options.out, recipe, options.task or "Teleoperation") as dataset:
        seen = 0
        for path in tqdm(paths, unit=" bags"):
            bag = read_with_widths(path, options.namespace)
            for note in bag.notes:
                tqdm.write(f"{path}: {note}", sys.stderr)
            for take in takes_of(path, bag):
                if seen == dataset.count:
                    dataset.add(take.episode(fps, cameras))
                else:
                    with take.pictures(fps, cameras) as pictures:
                        if not dataset.holds(seen, take.columns(fps), pictures):
                            raise _changed(options.out, seen, path)
                seen += 1
        if seen < dataset.count:
            raise _changed(options.out, seen, paths[-1])
        return dataset.count


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    are_bags = len(options.sources) > 1 or Path(options.sources[0]).exists()
    try:
        for name in _OF_EXPERTS if are_bags else _OF_BAGS:
            if getattr(options, name) is not None:
                raise ParameterError(f"--{name} is not for {'bags' if are_bags else 'a task'}")
        count = _from_bags(options) if are_bags else _from_expert(options)
    except PandaError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted; run the same command again to continue", file=sys.stderr)
        return 130
    print(f"{options.out} has {count} episodes")
    return 0

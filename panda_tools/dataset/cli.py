"""Writes a LeRobot dataset from a task's expert, or from bags. Run it again to continue."""

import argparse
import contextlib
import itertools
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from panda_control.settings import ControllerSettings
from panda_core.errors import PandaError, ParameterError
from panda_core.files import OutputError
from panda_core.parameters import Rule
from panda_envs.datasets.demonstration import Demonstrator
from panda_envs.datasets.lerobot import Dataset
from panda_envs.datasets.recipe import entries_for, has_schema, recipe_in, require_storable
from panda_envs.settings import DEFAULT_CAMERAS, EnvSettings
from panda_envs.spreading import spread
from panda_tools.dataset.bags import Take, read_takes
from panda_tools.dataset.conversion import Conversion, schema_for
from panda_tools.dataset.options import camera_names, parsed_size

_NUMBERS = {
    "episodes": Rule(50, "How many the expert gives.", (1, 10**7), (), False),
    "seed": Rule(0, "The same one gives the same episodes.", (0, 2**63), (), False),
    "workers": Rule(
        0, "The processes that work at once. 0: one for each core.", (0, 10**5), (), False
    ),
    "fps": Rule(20, "The frames in a second of a bag.", (2, 120), (), False),
}
_OF_EXPERTS, _OF_BAGS = ("episodes", "seed", "workers", "ray", "privileged"), ("fps", "namespace")
_NEXT_STATE = "next_state"  # The columns of version 0.
_BAG_ACTIONS = "pose", "joint_position", _NEXT_STATE
_SCENE, _SPEEDS = ("model", "tool"), ("max_linear_speed", "max_angular_speed")
_BAG_RULES = {name: EnvSettings.rules()[name] for name in ("image_size", *_SCENE)}
_BAG_RULES |= {name: ControllerSettings.rules()[name] for name in _SPEEDS}
_SLOWED = (
    "{}: episode {} takes {:.1f} s longer than the recording, which was faster than the controller "
    "follows targets."
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("panda-dataset", description=__doc__)
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="A task, as PandaMujoco/Stack-v1, or bags.")
    add("--out", type=Path, required=True, help="A new folder, or one to continue.")
    add("--task", help="The sentence that describes the episodes.")
    add("--action", help=f"An environment's, or for bags one of {', '.join(_BAG_ACTIONS)}.")
    add("--cameras", help="Their names with commas, or `none`. By default, a bag's are all taken.")
    for name, rule in _NUMBERS.items():
        add(f"--{name}", help=f"{rule.description} The default is {rule.default}.")
    add("--set", action="append", metavar="NAME=VALUE", help="Such as image_size=320x240.")
    add("--privileged", action="store_true", default=None, help="Add what only a simulator knows.")
    add("--ray", metavar="ADDRESS", help="The Ray cluster that does the work.")
    add("--namespace", help="The arm's, if a bag has several.")
    return parser


def _number(options: argparse.Namespace, name: str) -> int:
    rule, text = _NUMBERS[name], getattr(options, name)
    return rule.default if text is None else rule.parsed(f"--{name}", text)


def _cameras(options: argparse.Namespace) -> list[str] | None:
    return None if options.cameras is None else camera_names(options.cameras)


def _settings(options: argparse.Namespace, rules: Mapping[str, Rule]) -> dict[str, Any]:
    values = {}
    for name, _, text in (pair.partition("=") for pair in options.set or ()):
        if name not in rules:
            raise ParameterError(f"--set has no {name}; choose from {', '.join(rules)}")
        values[name] = (parsed_size if name == "image_size" else Rule.parsed)(
            rules[name], name, text
        )
    return values


def _environment_options(options: argparse.Namespace) -> dict[str, Any]:
    rules, cameras = EnvSettings.rules(), _cameras(options)
    del rules["cameras"], rules["observation"]
    values = _settings(options, rules)
    if options.action:
        values["action"] = rules["action"].parsed("--action", options.action)
    kind = "state" if options.privileged else "pixels"
    return values | {
        "observation": kind,
        "cameras": DEFAULT_CAMERAS if cameras is None else cameras,
    }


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


def _has_schema(options: argparse.Namespace) -> bool:
    """Unless the options say otherwise, a folder keeps the columns with which it was begun."""
    if options.action:
        if options.action not in _BAG_ACTIONS:
            raise ParameterError(f"a bag's --action is one of {', '.join(_BAG_ACTIONS)}")
        return options.action != _NEXT_STATE
    return has_schema(recipe) if (recipe := recipe_in(options.out)) else True


def _takes(options: argparse.Namespace, scene: dict[str, str]) -> Iterator[Take]:
    for path in tqdm([*map(Path, options.sources)], unit=" bags"):
        takes, notes = read_takes(path, options.namespace, **scene)
        yield from takes
        for note in notes:
            tqdm.write(f"{path}: {note}", sys.stderr)


def _from_bags(options: argparse.Namespace) -> int:
    paths, fps, cameras = [*map(Path, options.sources)], _number(options, "fps"), _cameras(options)
    if missing := [path for path in paths if not path.exists()]:
        raise ParameterError(f"{missing[0]} does not exist")
    if options.set and not _has_schema(options):
        raise ParameterError(f"--set is not for the columns of --action {_NEXT_STATE}")
    values, bags = _settings(options, _BAG_RULES), [str(path.resolve()) for path in paths]
    recipe = {"source": bags, "fps": fps, "cameras": cameras, "namespace": options.namespace}
    takes = _takes(options, {name: values[name] for name in _SCENE if name in values})
    first, conversion = next(takes), Conversion(fps, cameras)
    if _has_schema(options):
        schema = schema_for(first, options.action or "pose", fps, cameras, values.get("image_size"))
        require_storable(schema)
        gains = ControllerSettings(**{name: values[name] for name in _SPEEDS if name in values})
        conversion = Conversion(fps, schema.cameras, schema, gains)
        recipe |= values | entries_for(schema)
    with Dataset(options.out, recipe, options.task or "Teleoperation") as dataset:
        seen = 0
        for take in itertools.chain([first], takes):
            cut = conversion.cut(take)
            if seen == dataset.count:
                dataset.add(conversion.episode(cut))
                if cut.delay > 1 / fps:
                    tqdm.write(_SLOWED.format(take.path, seen, cut.delay), sys.stderr)
            else:
                with conversion.pictures(cut) as pictures:
                    if not dataset.holds(seen, cut.columns, pictures):
                        raise _changed(options.out, seen, take.path)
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

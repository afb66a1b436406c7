"""The commands of `./run`."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import NoReturn

from runtime import discovery, emulation, native, peers, portable, sourced
from runtime.native import NATIVE
from runtime.steps import ROOT, SetupError, require_system_packages, say

USAGE = """\
usage: ./run COMMAND

  demo [ARGS]     have a simulated Panda pick up a cube and place it
  fci [ARGS]      serve a simulated robot to libfranka's programs
  report BAG      write an HTML page about a recorded run
  identify BAG    fit the friction of your own arm's joints
  ros CMD...      run any command with ROS 2 and this package on its path
  test [ARGS]     lint, types and every test; with pytest arguments, just those tests
  test --quick    lint, types and the quick tests without ROS, in about three minutes
  bench [ARGS]    the benchmarks, beside their peers
  lock [ARGS]     regenerate runtime/locks (--upgrade for newer versions)

Each sets up what it needs on first use. See docs/runtime.md."""

LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])
TESTS = ROOT / "test"
ROS_TESTS = TESTS / "ros"
# They run beside the other native tests, so that no processor is idle towards the end.
TEST_GROUPS = {"control tests": ["control"], "learning tests": ["envs", "golf"]}
NO_TESTS_COLLECTED = 5
OPTIONS_NAMING_NO_TEST = ("-k", "-m", "--ignore", "--ignore-glob", "--deselect")


def leave_outer_run() -> None:
    """Forget the runtime of a `./run ros` that we were started from: it is not a sourced ROS 2."""
    for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH"):
        if name in os.environ:
            entries = os.environ[name].split(":")
            os.environ[name] = ":".join(e for e in entries if "/runtime/.build/" not in e)
    if os.environ.pop("PANDA_MUJOCO_EMULATED", None):
        os.environ.pop("MUJOCO_GL", None)
    discovery.forget_our_profile(os.environ)


def interpreter() -> tuple[str, str]:
    return sourced.interpreter() if sourced.prefixes() else (sys.executable, native.SYSTEM_VERSION)


def set_up(*, ros: bool, rendering: bool = False) -> None:
    """Make .venv, after asking in one go for every system package that the command will need."""
    packages = native.system_packages()
    if ros and not sourced.prefixes():
        packages |= portable.system_packages()
    if rendering:
        packages["libosmesa6"] = native.has_library("libOSMesa.so.8")
    require_system_packages(packages)
    native.set_up(*interpreter())


def environment(*, ros: bool, confined: bool = False) -> dict[str, str]:
    """The environment of a command; `ros` sets up the portable runtime if none is sourced."""
    is_sourced = bool(sourced.prefixes())
    if ros and not is_sourced:
        if portable.EMULATING:
            say(emulation.NOTICE)
        env = portable.set_up().environment()
        portable.activate(env)
    else:
        env = NATIVE.environment()
    if is_sourced:
        env["PANDA_MUJOCO_ROS_PYTHON"] = env.get("VIRTUAL_ENV", "")
        # The pytest plugins of ROS 2 and its system are too old for our pytest.
        env.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_PLUGINS="pytest_timeout")
        if ros and (missing := sourced.missing_messages()):
            say(sourced.advice(missing))
    confine = discovery.confine if confined else discovery.confine_by_default
    confine(env, sourced=is_sourced)
    if ros and (rmw := discovery.open_middleware(env)):
        say(f"{rmw} is not kept to this machine; its own settings decide who reaches your nodes")
    return env


def become(command: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process, so that signals and the exit status are the command's own."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        say(f"cannot run {command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def split_tests(arguments: list[str]) -> dict[bool, list[str]]:
    """Pytest's arguments for each side that has tests to run, keyed by whether it needs ROS."""
    options, chosen = [], []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        name, separator, case = argument.partition("::")
        path = (Path(name) if os.path.exists(name) else ROOT / name).resolve()
        if previous not in OPTIONS_NAMING_NO_TEST and path.is_relative_to(TESTS):
            chosen.append((path, f"{path}{separator}{case}"))
        else:
            options.append(argument)
    sides: dict[bool, list[str]] = {False: [], True: []}
    for path, test in chosen or [(TESTS, str(TESTS))]:
        sides[path.is_relative_to(ROS_TESTS)].append(test)
        if path == TESTS:
            sides[False].append(f"--ignore={ROS_TESTS}")
            sides[True].append(str(ROS_TESTS))
    return {ros: tests + options for ros, tests in sides.items() if tests}


def check_side_by_side(commands: list[tuple[list[str], dict[str, str]]]) -> list[int]:
    """The status of each command. The first one's output shows at once, and the others' after."""
    with ExitStack() as stack:
        logs = [None, *(stack.enter_context(TemporaryFile()) for _ in commands[1:])]
        processes = [
            subprocess.Popen(command, env=env, cwd=ROOT, stdout=log, stderr=log)
            for (command, env), log in zip(commands, logs, strict=True)
        ]
        try:
            for (command, _), process, log in zip(commands, processes, logs, strict=True):
                say(" ".join(command).replace(f"{ROOT}/", ""))
                process.wait()
                if log:
                    log.seek(0)
                    print(log.read().decode(errors="replace"), end="", flush=True)
        except KeyboardInterrupt:
            for process in processes:
                process.wait()  # It was interrupted too, and has its nodes to stop.
            raise
        return [process.returncode for process in processes]


def test(arguments: list[str]) -> NoReturn:
    is_quick, arguments = "--quick" in arguments, [each for each in arguments if each != "--quick"]
    sides = split_tests(arguments)
    if is_quick:
        sides = {
            False: [
                *sides.get(False, [str(TESTS)]),
                f"--ignore={ROS_TESTS}",
                f"@{TESTS}/not_quick.txt",
            ]
        }
    set_up(ros=True in sides, rendering=True)
    require_system_packages({"iproute2": shutil.which("ip", path="/usr/bin:/usr/sbin:/sbin")})
    native.add("test", "the test tools")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Hundreds of programs would compile anew.
    results, suites = {}, {}
    if True in sides:
        env = environment(ros=True, confined=True)
        if "PANDA_MUJOCO_EMULATED" in env:  # Confined programs share no memory.
            env.setdefault(emulation.CORE_VARIABLE, str(max(os.sched_getaffinity(0))))
        suites["ROS tests"] = ["pytest", *sides[True]], env
    if False in sides:
        env = {**environment(ros=False, confined=True), "MUJOCO_GL": "osmesa"}
        for linter in () if arguments else LINTERS:
            (results[" ".join(linter)],) = check_side_by_side([(linter, env)])
        # They wait for no clock, so they can take what the ROS tests leave of the processors.
        suites["tests without ROS"] = ["nice", "pytest", *sides[False]], env
        for name, folders in () if arguments else TEST_GROUPS.items():
            paths = [str(TESTS / folder) for folder in folders]
            suites[name] = ["nice", "pytest", *paths, *sides[False][1:]], env
            suites["tests without ROS"][0].extend(f"--ignore={path}" for path in paths)
    results |= zip(suites, check_side_by_side(list(suites.values())), strict=True)
    # A selection such as -k may rightly match on one side only.
    passing = (0, NO_TESTS_COLLECTED) if arguments and 0 in results.values() else (0,)
    failed = [name for name, status in results.items() if status not in passing]
    say(f"failed: {', '.join(failed)}" if failed else "all passed")
    sys.exit(1 if failed else 0)


def dispatch(words: list[str]) -> None:
    match words:
        case ["demo", *arguments]:
            has_video = any(word.startswith("--video") for word in arguments)
            set_up(ros=True, rendering=has_video)
            if has_video:
                native.add("video", "the video encoder")
            become(["python", "-m", "panda_tools.demo", *arguments], environment(ros=True))
        case ["ros", *command] if command:
            # Only cameras need it, so those who are not root are asked by the first camera.
            set_up(ros=True, rendering=os.geteuid() == 0)
            become(command, environment(ros=True))
        case ["report" | "identify" as name, *arguments]:
            set_up(ros=False)
            native.add("report", "the report's libraries")
            become([f"panda-{name}", *arguments], environment(ros=False))
        case ["fci", *arguments]:
            set_up(ros=False)
            if any(word.startswith("--record") for word in arguments):
                native.add("report", "the report's libraries")
            become(["panda-fci", *arguments], environment(ros=False))
        case ["test", *arguments]:
            test(arguments)
        case ["bench", *arguments]:
            set_up(ros=False, rendering=True)
            peers.set_up()
            env = {**environment(ros=False, confined=True), "MUJOCO_GL": "osmesa"}
            become(["python", "-m", "benchmarks", *arguments], env)
        case ["lock", *arguments]:
            from runtime import lock

            require_system_packages(native.system_packages())
            native.create(*interpreter())
            lock.regenerate(arguments)
        case ["-h" | "--help" | "help"]:
            print(USAGE)
        case _:
            print(USAGE, file=sys.stderr)
            sys.exit(2)


def main() -> None:
    try:
        if set(str(ROOT)) & set(":;"):
            raise SetupError(
                f"search paths cannot hold the ':' or ';' in {ROOT}; move the checkout"
            )
        leave_outer_run()
        dispatch(sys.argv[1:])
    except (SetupError, OSError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        say("interrupted; run the same command again to carry on")
        sys.exit(130)

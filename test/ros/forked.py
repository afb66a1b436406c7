"""Starts Python programs as forks of one process that has done the imports.

Under emulation, the imports are nine tenths of a node's start.
"""

import atexit
import itertools
import multiprocessing
import os
import runpy
import subprocess
import sys
import threading
import traceback
from pathlib import Path

from runtime.emulation import CORE_VARIABLE

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "preloaded"])
# The server finds its modules through the environment alone.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), *map(str, Path(__file__).parents[0:3:2])])
)
_cores = itertools.cycle(os.sched_getaffinity(os.getppid()))


def next_environment():
    """Where each emulated program keeps to one core, they get the cores in turn."""
    core = {CORE_VARIABLE: str(next(_cores))} if os.environ.get(CORE_VARIABLE) else {}
    return os.environ | core


class Forked:
    """`python ARGUMENTS`, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, log_path):
        self._process = _context.Process(
            target=_run, args=(arguments, next_environment(), log_path)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run(arguments, environment, log_path):
    if core := environment.get(CORE_VARIABLE):
        os.sched_setaffinity(0, [int(core)])  # While the fork has only this thread.
    os.environ.clear()
    os.environ.update(environment)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    for stream in 1, 2:
        os.dup2(log, stream)
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    try:
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    except (Exception, KeyboardInterrupt):
        traceback.print_exc()
        sys.exit(1)
    finally:
        # As the interpreter does at its end, and a fork does not.
        threading._shutdown()
        atexit._run_exitfuncs()

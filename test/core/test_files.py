"""Files are written whole or not at all, and nobody else's is lost."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from panda_core.files import OutputError, Outputs, starts_with

OURS = starts_with("ours")
ENDING = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# As the installed commands start, with a second thread to which a signal may go.
PRELUDE = """
import os, resource, signal, sys, threading
from pathlib import Path
from panda_core.files import *
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, signal.SIG_DFL)
threading.Thread(target=threading.Event().wait, daemon=True).start()
def write(contents):
    contents = {Path(name): content for name, content in contents.items()}
    Outputs(dict.fromkeys(contents, starts_with("ours")), make_folders=True).write(contents)
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)


def write(name, content=b"ours, new", **options):
    Outputs({Path(name): OURS}, **options).write({Path(name): content})


def everything():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def run(program, **options):
    command = [sys.executable, "-c", PRELUDE + program]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("old", [None, b"", b"ours, old"])
@pytest.mark.parametrize("name", ["a", "a" * 255])
def test_a_new_an_empty_or_our_own_file_is_written(name, old):
    if old is not None:
        Path(name).write_bytes(old)
    write(name)
    assert everything() == {name: b"ours, new"}


@pytest.mark.parametrize("recogniser", [OURS, lambda path: 1 / 0])
def test_another_file_is_refused_at_once_unless_forced(recogniser):
    (path := Path("thesis")).write_bytes(b"mine")
    with pytest.raises(OutputError, match=r"thesis exists.*--force"):
        Outputs({path: recogniser})
    Outputs({path: recogniser}, force=True).write({path: b"ours"})
    assert everything() == {"thesis": b"ours"}


def test_a_file_that_appears_during_the_work_is_kept():
    outputs = Outputs({Path("a"): OURS, Path("b"): OURS})
    Path("b").write_bytes(b"mine")
    with pytest.raises(OutputError, match="b exists"):
        outputs.write({Path("a"): b"ours", Path("b"): b"ours"})
    assert everything() == {"b": b"mine"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_not_even_force_replaces_an_input_by_another_name(link):
    Path("input").write_bytes(b"ours, old")
    link("input", "output")
    with open("input") as opened:
        for source in "input", opened.fileno():
            with pytest.raises(OutputError, match="would overwrite the input"):
                write("output", force=True, inputs=[None, source])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("folder", "folder is a folder"),
        ("absent/a", "make the folder .*absent first"),
        ("file/a", "file/a: Not a directory"),
        ("loop", "loop: Too many levels"),
        ("/proc/a", "cannot write /proc/a"),
    ],
)
def test_a_place_that_cannot_be_written_is_refused_at_once(name, cause):
    Path("folder").mkdir()
    Path("file").touch()
    Path("loop").symlink_to("loop")
    with pytest.raises(OutputError, match=cause):
        Outputs({Path(name): OURS}, force=True)


def test_a_read_only_file_stays(tmp_path):
    Path("a").write_bytes(b"ours, old")
    Path("a").chmod(0o444)
    # Root may write anything, so the child asks as somebody else.
    tmp_path.chmod(0o777)
    done = run("os.getuid() or os.setreuid(65534, 0)\nwrite({'a': b'ours, new'})")
    assert "a is read-only" in done.stderr and everything() == {"a": b"ours, old"}


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_is_written(exists):
    Path("elsewhere").mkdir()
    if exists:
        Path("elsewhere/real").write_bytes(b"ours, old")
    Path("link").symlink_to("elsewhere/real")
    write("link")
    assert Path("link").is_symlink() and Path("elsewhere/real").read_bytes() == b"ours, new"
    write("link", None)
    assert everything() == {"elsewhere": False, "elsewhere/real": b"ours, new"}


def test_a_replaced_file_keeps_its_mode_and_owner_and_a_new_one_follows_the_umask():
    Path("old").write_bytes(b"ours, old")
    Path("old").chmod(0o604)
    owner = (os.getuid(), os.getgid()) if os.getuid() else (12, 34)
    os.chown("old", *owner)
    run("os.umask(0o027)\nwrite({'old': b'ours', 'new': b'ours'})", check=True)
    old, new = os.stat("old"), os.stat("new")
    assert (stat.S_IMODE(old.st_mode), stat.S_IMODE(new.st_mode)) == (0o604, 0o640)
    assert (old.st_uid, old.st_gid, old.st_size) == (*owner, 4)


def test_a_named_pipe_is_written_to_from_any_thread():
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        written = pool.submit(write, "pipe")
        assert Path("pipe").read_bytes() == b"ours, new"
        written.result()
    assert Path("pipe").is_fifo()


def test_standard_output_may_be_a_pipe_or_a_file_that_is_appended_to():
    program = "write({'/dev/stdout': b'ours'})"
    assert run(program, stdout=subprocess.PIPE).stdout == "ours"
    Path("log").write_bytes(b"mine, ")
    with open("log", "ab") as log:
        run(program, stdout=log, check=True)
    assert everything() == {"log": b"mine, ours"}


def test_a_full_disk_changes_none_of_the_files():
    for name in "abc":
        Path(name).write_bytes(b"ours, old")
    before = everything()
    done = run(
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "write({'a': b'ours', 'b': None, 'new/folder/d': b'ours', 'c': bytes(2000)})"
    )
    assert "cannot write c: File too large" in done.stderr and everything() == before


@pytest.mark.parametrize("number", ENDING)
@pytest.mark.parametrize("during", ["os.fsync", "Path.replace"])
def test_a_signal_ends_the_process_only_once_every_file_is_whole(number, during):
    for name in "abc":
        Path(name).write_bytes(b"ours, old")
    done = run(
        f"usual = {during}\n"
        f"{during} = lambda *given: (usual(*given), os.kill(os.getpid(), {number:d}))\n"
        "write({'a': b'ours, new', 'b': None, 'c': b'ours, new'})"
    )
    assert (done.returncode, done.stderr) == (-number, "")
    assert everything() == {"a": b"ours, new", "c": b"ours, new"}


@pytest.mark.parametrize("number", ENDING)
def test_a_scratch_folder_goes_when_a_signal_ends_the_process(number, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = run(
        "with scratch_folder() as folder:\n"
        "    (folder / 'copy').touch()\n"
        "    assert os.listdir()\n"
        f"    signal.raise_signal({number:d})"
    )
    assert (done.returncode, done.stderr, everything()) == (-number, "", {})

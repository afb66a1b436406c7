"""Builds message packages for rclpy and Fast DDS, with ROS 2's own generators.

Calling them directly needs no CMake, works in a path with spaces, and skips the C++ bindings.
Usage: build_interfaces SOURCES ROS_PREFIX OUTPUT_PREFIX COMPILER PYTHON_HEADERS
"""

import compileall
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path

import numpy
import rosidl_generator_c
import rosidl_generator_py
import rosidl_typesupport_c
import rosidl_typesupport_fastrtps_c
import rosidl_typesupport_introspection_c
from rosidl_adapter import convert_to_idl
from rosidl_generator_type_description import generate_type_hash

SOURCES, ROS, OUTPUT, COMPILER, PYTHON_HEADERS = map(Path, sys.argv[1:])
SCRATCH = OUTPUT / "scratch"
SITE_PACKAGES = OUTPUT / "lib/python{}.{}/site-packages".format(*sys.version_info)

MIDDLEWARE = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
GENERATORS = {
    "rosidl_generator_c": rosidl_generator_c.generate_c,
    "rosidl_generator_py": lambda job: rosidl_generator_py.generate_py(
        job, ["rosidl_typesupport_c"]
    ),
    "rosidl_typesupport_c": lambda job: rosidl_typesupport_c.generate_c(job, MIDDLEWARE),
    "rosidl_typesupport_fastrtps_c": rosidl_typesupport_fastrtps_c.generate_typesupport_fastrtps_c,
    "rosidl_typesupport_introspection_c": rosidl_typesupport_introspection_c.generate_c,
}
IMPLIED_PACKAGES = {"action_msgs", "builtin_interfaces", "service_msgs", "unique_identifier_msgs"}
LIBRARIES = ["rosidl_runtime_c", "rosidl_typesupport_c", "rosidl_typesupport_fastrtps_cpp"]
LIBRARIES += [*MIDDLEWARE, "fastcdr", "rcutils", "rmw"]


def definitions(package: str) -> list[Path]:
    return sorted(path.relative_to(SOURCES / package) for path in (SOURCES / package).glob("*/*"))


def dependencies(package: str) -> set[str]:
    text = "\n".join((SOURCES / package / path).read_text() for path in definitions(package))
    return (set(re.findall(r"^(\w+)/", text, re.MULTILINE)) | IMPLIED_PACKAGES) - {package}


def write_job(package: str, generator: str, output: Path) -> str:
    """Write the arguments file that a generator reads, and return its path."""
    share = OUTPUT / "share" / package
    idl_files = [path.with_suffix(".idl") for path in definitions(package)]
    job = {
        "package_name": package,
        "output_dir": str(output),
        "template_dir": str(ROS / "share" / generator / "resource"),
        "idl_tuples": [f"{share}:{idl}" for idl in idl_files],
        "type_description_tuples": [
            f"{idl}:{share / idl.with_suffix('.json')}" for idl in idl_files
        ],
        "ros_interface_files": [str(share / path) for path in definitions(package)],
        "include_paths": [f"{p.name}:{p}" for p in [*ROS.glob("share/*"), *OUTPUT.glob("share/*")]],
        "target_dependencies": [],
    }
    path = SCRATCH / f"{package}.{generator}.json"
    path.write_text(json.dumps(job))
    return str(path)


def describe(package: str) -> None:
    """Install the definitions with their IDL and type hashes, and list them in the ament index."""
    share = OUTPUT / "share" / package
    shutil.copytree(SOURCES / package, share)
    for path in definitions(package):
        convert_to_idl(share, package, path, share)
    generate_type_hash(write_job(package, "rosidl_generator_type_description", share))
    listing = "".join(f"{path}\n{path.with_suffix('.idl')}\n" for path in definitions(package))
    for resource, content in {"packages": "", "rosidl_interfaces": listing}.items():
        index = OUTPUT / "share/ament_index/resource_index" / resource
        index.mkdir(parents=True, exist_ok=True)
        (index / package).write_text(content)


def generate(package: str, generator: str) -> None:
    output = SCRATCH / generator / package
    GENERATORS[generator](write_job(package, generator, output))
    for template in (ROS / "share" / generator / "resource").glob("*.h.in"):
        text = template.read_text().replace("@PROJECT_NAME@", package)
        (output / "msg").mkdir(exist_ok=True)
        (output / "msg" / template.stem).write_text(
            text.replace("@PROJECT_NAME_UPPER@", package.upper())
        )


def compile_source(source: Path) -> None:
    folders = [*(SCRATCH / name for name in GENERATORS), ROS / "include", *ROS.glob("include/*")]
    folders += [PYTHON_HEADERS, Path(numpy.get_include())]
    language = ["-xc"] if source.suffix == ".c" else ["-std=c++17"]
    command = [COMPILER, "-c", "-fPIC", "-w", "-DNDEBUG", *language, *(f"-I{f}" for f in folders)]
    # Debian's pyconfig.h includes the one for its architecture from the folder above.
    command += ["-idirafter", PYTHON_HEADERS.parent, source, "-o", f"{source}.o"]
    subprocess.run(list(map(str, command)), check=True)


def link(package: str) -> None:
    """Link one library, and give it every name under which ROS 2 looks for a part of it."""
    library = OUTPUT / f"lib/lib{package}.so"
    needed = [f"{other}__{part}" for other in sorted(dependencies(package)) for part in GENERATORS]
    module = SITE_PACKAGES / package
    generated = SCRATCH / "rosidl_generator_py" / package
    shutil.copytree(generated, module, ignore=shutil.ignore_patterns("*.c", "*.o"))
    (module / "__init__.py").touch()
    command = [COMPILER, "-shared", "-o", library, *SCRATCH.glob(f"*/{package}/**/*.o")]
    command += [f"-L{OUTPUT}/lib", f"-L{ROS}/lib", *(f"-l{name}" for name in needed + LIBRARIES)]
    subprocess.run(list(map(str, command)), check=True)
    for part in GENERATORS:
        library.with_name(f"lib{package}__{part}.so").symlink_to(library)
    (module / f"{package}_s__rosidl_typesupport_c.so").symlink_to(library)


def main() -> None:
    SCRATCH.mkdir(parents=True)
    graph = {folder.name: dependencies(folder.name) for folder in SOURCES.iterdir()}
    packages = [name for name in TopologicalSorter(graph).static_order() if name in graph]
    for package in packages:
        describe(package)
    with ProcessPoolExecutor() as processes:
        jobs = [processes.submit(generate, name, part) for name in packages for part in GENERATORS]
        for job in jobs:
            job.result()
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(compile_source, [*SCRATCH.rglob("*.cpp"), *SCRATCH.rglob("*.c")]))
    for package in packages:
        link(package)
    compileall.compile_dir(SITE_PACKAGES, quiet=1)
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()

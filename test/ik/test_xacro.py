import math

import pytest

from trac_ik_py import UrdfError, read_urdf

ROBOT = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
MACRO = """<xacro:macro name="arm" params="length"><link name="a"/><link name="b"/>
  <joint name="j" type="revolute"><parent link="a"/><child link="b"/>
    <origin xyz="${2 * length} 0 0"/><limit lower="${-pi}" upper="${pi}"/></joint></xacro:macro>"""
CALLER = """<xacro:arg name="length" default="0.5"/>
  <xacro:include filename="$(find arm_description)/urdf/arm.xacro"/>
  <xacro:arm length="$(arg length)"/>"""


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)


def write(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(ROBOT.format(body))
    return path


def package(folder, name="arm_description"):
    write(folder / "urdf/arm.xacro", MACRO)
    (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    return folder


def test_a_file_finds_its_own_package_and_takes_arguments(tmp_path):
    path = write(package(tmp_path / "Arm-main") / "urdf/robot.urdf.xacro", CALLER)
    (joint,) = read_urdf(path).joints
    assert (joint.xyz[0], joint.upper) == (1, math.pi)
    assert read_urdf(path, {"length": 0.2}).joints[0].xyz[0] == 0.4
    with pytest.raises(UrdfError, match="no argument 'lenght'; the nearest are length"):
        read_urdf(path, {"lenght": 0.2})


@pytest.mark.parametrize("variable", ["AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"])
def test_a_package_is_found_on_the_search_paths(tmp_path, monkeypatch, variable):
    package(tmp_path / "install/share/arm_description")
    path = write(tmp_path / "robot.xacro", CALLER)
    with pytest.raises(UrdfError, match="package 'arm_description' is not around"):
        read_urdf(path)
    monkeypatch.setenv(variable, f"/absent:{tmp_path / 'install'}")
    assert read_urdf(path).links == ("a", "b")


def test_a_neighbouring_package_is_found(tmp_path):
    package(tmp_path / "description")
    path = write(package(tmp_path / "config", "arm_config") / "robot.xacro", CALLER)
    assert read_urdf(path).links == ("a", "b")


def test_text_and_plain_urdf_files_run_no_code_unless_asked_to(tmp_path):
    path = write(tmp_path / "robot.urdf", MACRO + '<xacro:arm length="1"/>')
    for source in path, path.read_text():
        with pytest.raises(UrdfError, match="if you trust them"):
            read_urdf(source)
        assert read_urdf(source, {}).joints[0].xyz[0] == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<link name="$(arg side)"/>', "argument 'side' has no default"),
        ('<link name="${1 / 0}"/>', "division by zero"),
        ("<xacro:leg/>", "unknown macro"),
        ('<xacro:include filename="absent.xacro"/>', "No such file"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "recursion"),
        (MACRO, "only defines macros"),
    ],
)
def test_a_bad_xacro_is_refused_with_its_cause(tmp_path, body, cause):
    with pytest.raises(UrdfError, match=cause):
        read_urdf(write(tmp_path / "robot.xacro", body))

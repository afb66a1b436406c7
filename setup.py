"""One description of the package for both colcon and pip."""

from glob import glob

from setuptools import find_packages, setup

NAME = "panda_mujoco"
PACKAGES = [
    "panda_core",
    "trac_ik_py",
    "sim_com_node",
    "panda_control",
    "panda_bridge",
    "panda_envs",
    "golf_swing",
    "panda_tools",
]
SHARED_FOLDERS = ["config", "examples", "launch", "mjcf", "urdf"]
COMMANDS = [
    "sim_com_node",
    "ik_node",
    "controller_node",
    "bridge_node",
    "bridge_guard",
    "mock_driver",
    "fci_node",
    "moveit_scene",
    "rviz_handle",
    "trac-ik",
    "panda-dataset",
    "panda-fci",
    "panda-identify",
    "panda-policy",
    "panda-report",
    "panda-teleop",
    "golf-swing",
]

setup(
    name=NAME,
    version="0.3.0",
    description="Simulate and control the Franka Panda with MuJoCo and ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[*PACKAGES, *(f"{name}.*" for name in PACKAGES)]),
    package_data={"": ["py.typed"], "panda_bridge.virtual.fci": ["model.c"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "resource/commands_on_path.dsv"]),
        *((f"share/{NAME}/{folder}", sorted(glob(f"{folder}/*.*"))) for folder in SHARED_FOLDERS),
    ],
    install_requires=[
        "numpy",
        "mujoco>=3.17,<5",
        "coacd>=1.0.7",
        "fast-simplification>=0.2",
        "numba",
        "pillow",
        "pycollada",
        "pyyaml",
        "ruckig",
        "tqdm",
        "trimesh>=4.6",
        "vhacdx",
        "xacro",
    ],
    extras_require={
        "meshes": ["example-robot-data"],
        "report": ["matplotlib>=3.7", "rosbags>=0.11", "scipy"],
        "envs": ["gymnasium>=1.1"],
        "dataset": ["av", "gymnasium>=1.1", "pyarrow", "rosbags>=0.11"],
        "policy": ["gymnasium>=1.1", "msgpack>=1", "websockets>=15"],
        "ray": ["ray"],
        "robot": ["pylibfranka>=0.21; platform_machine == 'x86_64' and python_version < '3.13'"],
        "golf": [
            "av",
            "c3d>=0.6",
            "gymnasium>=1.1",
            "matplotlib>=3.7",
            "scipy",
            "threadpoolctl",
        ],
        "spacemouse": ["pyspacemouse>=2.1"],
        "test": ["pytest"],  # With it, `colcon test` takes pytest.
        "train": ["stable-baselines3>=2.6", "rich"],
        "video": ["av"],
    },
    entry_points={
        "console_scripts": [
            f"{name} = panda_tools.commands:{name.replace('-', '_')}" for name in COMMANDS
        ]
    },
    zip_safe=False,
)

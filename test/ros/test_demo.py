import re
import subprocess
import sys


def test_the_demo_reaches_three_poses():
    command = [sys.executable, "-m", "panda_tools.demo", "--viewer", "none"]
    demo = subprocess.run(command, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    errors = [float(error) for error in re.findall(r"error of (\S+) mm", demo.stdout)]
    assert len(errors) == 3 and max(errors) < 1
    assert "Traceback" not in demo.stderr

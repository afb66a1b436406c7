"""`panda-teleop`: moves the arm from the keyboard or a SpaceMouse, and records demonstrations."""

from panda_tools.teleop.cli import main
from panda_tools.teleop.keyboard import Keyboard

__all__ = ["Keyboard", "main"]

from panda_tools.commands import panda_teleop

if __name__ == "__main__":
    panda_teleop()

from panda_tools.commands import panda_policy

if __name__ == "__main__":
    panda_policy()

from panda_tools.commands import panda_dataset

if __name__ == "__main__":
    panda_dataset()

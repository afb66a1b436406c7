"""The first word of each message between the client and the loop's process."""

# To the loop: a `Command`; and a number, a procedure's name and its arguments.
COMMAND, CALL = "command", "call"
# From it, as it starts: it now waits for the robot; the robot has answered; its first settings.
CONNECTING, CONNECTED, READY = "connecting", "connected", "ready"
# From it: how a command is going; the answer to a call; and why the process is about to end.
NEWS, REPLY, FAILED = "news", "reply", "failed"

"""What a process with a control loop asks of Python's threads."""

THREAD_TURN = 0.0002  # Python's default lets another thread keep the loop waiting for 5 ms.

"""What a dry run finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """Of what is left to do, for one process on this machine. A finished run takes no time."""

    seconds: float = 0
    """By the clock, with the machine as busy as it was."""
    cpu_seconds: float = 0
    trained_hours: float = 0
    decoded_hours: float = 0
    """Of speech, which counts once for each time that it is heard."""
    disk_bytes: int = 0
    """The most that the run folder grows by."""
    memory_bytes: int = 0
    gpu_memory_bytes: int = 0
    input_errors: int = 0
    """How many faults in the input would cost some speech."""

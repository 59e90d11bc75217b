"""Asks the NVIDIA driver itself why a framework finds no GPU."""

import ctypes

_ADVICE = {
    100: "This process is shown no GPU. Docker needs the NVIDIA Container Toolkit.",
    304: "A system call of the driver failed. A sandbox may hide a file that it needs.",
    802: "A machine with NVSwitch needs nvidia-fabricmanager running.",
    803: "The driver's library and its kernel module differ in version. Reboot.",
    999: "Load its module with: sudo nvidia-modprobe -u -c=0",
}


def driver_problem() -> str | None:
    """Why the driver is unusable, or None. It initializes CUDA, so never call it before a fork."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return f"The NVIDIA driver does not load: {error}."
    if code := driver.cuInit(0):
        return f"The NVIDIA driver's cuInit gave error {code}. {_ADVICE.get(code, '')}".strip()
    return None

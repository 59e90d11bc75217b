"""Assembles a seccomp program that denies the system calls that no measure needs.

Some of these calls make objects that outlive a process or hold memory that no process is charged
for; the others open large parts of the kernel. Docker's own filter allows many of them, and
bubblewrap has none.
"""

import errno
import platform
import socket
import struct
from collections.abc import Collection

# Each pair below has a value for each of these. A test checks them against libseccomp.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_CLONE, _CLONE3, _SOCKET, _UNSHARE = (56, 220), (435, 435), (41, 198), (272, 97)
_SECCOMP, _SET_AFFINITY = (317, 277), (203, 122)
_DENIED = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "ioprio_set": (251, 30),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mount": (165, 40),
    "mq_open": (240, 180),
    "msgget": (68, 186),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "request_key": (249, 218),
    "semget": (64, 190),
    "setns": (308, 268),
    "shmget": (29, 194),
    "userfaultfd": (323, 282),
}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_CLONE_NEWUSER = 0x10000000


def seccomp_number() -> int:
    """The number of the system call `seccomp` on this architecture."""
    return _SECCOMP[_machine()]


def filter_program(allowed: Collection[str] = ()) -> bytes:
    """The BPF program for this architecture. `allowed` names calls to exempt from denial."""
    machine, denied = _machine(), [each for name, each in _DENIED.items() if name not in allowed]
    allow, deny = _instruction(_RETURN, _ALLOW), _instruction(_RETURN, _FAIL_WITH | errno.EPERM)
    first_argument = _instruction(_LOAD, _FIRST_ARGUMENT)
    no_user_namespace = first_argument + _when(_IF_ANY_BIT, _CLONE_NEWUSER, deny) + allow
    only_local = first_argument + _when(_IF_EQUAL, socket.AF_UNIX, allow) + deny
    calls = (
        _instruction(_LOAD, _NUMBER),
        _when(_IF_AT_LEAST, _X32_CALLS, deny),
        *(_when(_IF_EQUAL, numbers[machine], deny) for numbers in denied),
        _when(_IF_EQUAL, _SOCKET[machine], only_local),
        _when(_IF_EQUAL, _CLONE[machine], no_user_namespace),
        _when(_IF_EQUAL, _UNSHARE[machine], no_user_namespace),
        # It would leave its slot's cores. Libraries call this, so it seems to succeed.
        _when(_IF_EQUAL, _SET_AFFINITY[machine], _instruction(_RETURN, _FAIL_WITH)),
        # Its flags are out of a filter's reach. Told that it is missing, libc uses clone.
        _when(_IF_EQUAL, _CLONE3[machine], _instruction(_RETURN, _FAIL_WITH | errno.ENOSYS)),
        allow,
    )
    return (
        _instruction(_LOAD, _ARCH) + _when(_IF_EQUAL, _AUDIT_ARCH[machine], b"".join(calls)) + deny
    )


def _machine() -> int:
    if platform.machine() not in _MACHINES:
        raise OSError(f"Sandboxes need one of {_MACHINES}, not {platform.machine()}.")
    return _MACHINES.index(platform.machine())


def _instruction(code: int, operand: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_false, operand)


def _when(test: int, operand: int, body: bytes) -> bytes:
    """Instructions that run `body` if the loaded value passes the test, and skip it otherwise."""
    return _instruction(test, operand, skip_if_false=len(body) // 8) + body

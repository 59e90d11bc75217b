"""The seccomp program of each architecture, run on the numbers that libseccomp gives."""

import ctypes
import errno
import platform
import socket
import struct

import pytest

from ingestion_program.inside.syscall_filter import filter_program, seccomp_number

# From linux/seccomp.h and linux/sched.h.
ALLOW, ERRNO = 0x7FFF0000, 0x00050000
DENY = ERRNO | errno.EPERM
CLONE_NEWUSER = 0x10000000
DENIED = """
    add_key bpf io_uring_setup ioprio_set keyctl memfd_create memfd_secret mount mq_open msgget
    perf_event_open ptrace request_key semget setns shmget userfaultfd
"""


class Architecture:
    """`token` is the kernel's AUDIT_ARCH value."""

    def __init__(self, name):
        try:
            self._library = ctypes.CDLL("libseccomp.so.2")
        except OSError:
            pytest.skip("There is no libseccomp here. Get it: apt install libseccomp2")
        self._library.seccomp_arch_resolve_name.restype = ctypes.c_uint32
        self.token = self._library.seccomp_arch_resolve_name(name.encode())
        assert self.token, name

    def number(self, call):
        token = ctypes.c_uint32(self.token)
        number = self._library.seccomp_syscall_resolve_name_arch(token, call.encode())
        assert number >= 0, call
        return number


@pytest.fixture(params=["x86_64", "aarch64"])
def architecture(request, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: request.param)
    return Architecture(request.param)


def run(program, token, number, argument=0):
    """Interprets classic BPF on one struct seccomp_data, and returns the action."""
    data = struct.pack("<IIQ6Q", number, token, 0, argument, 0, 0, 0, 0, 0)
    instructions, position, value = list(struct.iter_unpack("<HBBI", program)), 0, 0
    while True:
        code, if_true, if_false, operand = instructions[position]
        position += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            (value,) = struct.unpack_from("<I", data, operand)
        else:
            tests = {0x15: value == operand, 0x35: value >= operand, 0x45: value & operand}
            position += if_true if tests[code] else if_false


@pytest.mark.parametrize("allowed", [(), ("memfd_create",)])
def test_exactly_the_listed_calls_are_filtered(architecture, allowed):
    program = filter_program(allowed)
    expected = {call: DENY for call in DENIED.split() if call not in allowed}
    expected |= {"socket": DENY, "sched_setaffinity": ERRNO, "clone3": ERRNO | errno.ENOSYS}
    actions = {number: run(program, architecture.token, number) for number in range(600)}
    assert {number: action for number, action in actions.items() if action != ALLOW} == {
        architecture.number(call): action for call, action in expected.items()
    }


@pytest.mark.parametrize(
    ("call", "allowed", "denied"),
    [
        ("socket", socket.AF_UNIX, socket.AF_INET),
        ("clone", 0x11, 0x11 | CLONE_NEWUSER),
        ("unshare", 0x400, 0x400 | CLONE_NEWUSER),
    ],
)
def test_some_calls_are_filtered_by_their_first_argument(architecture, call, allowed, denied):
    arguments = (filter_program(), architecture.token, architecture.number(call))
    assert (run(*arguments, allowed), run(*arguments, denied)) == (ALLOW, DENY)


def test_the_32_bit_interfaces_are_denied(architecture):
    program = filter_program()
    for other in map(Architecture, ("x86", "arm")):
        assert run(program, other.token, other.number("read")) == DENY
    # The kernel reports a call of x32 as one of x86_64, with a high bit in its number.
    assert run(program, architecture.token, Architecture("x32").number("read")) == DENY


def test_the_program_is_installed_by_the_call_seccomp(architecture):
    assert seccomp_number() == architecture.number("seccomp")

"""Runs Python as if on another system: `python -P other_system.py win32 -m MODULE ...`.

It takes away the names and modules that the system lacks, here and in each Python that this one
starts. Only our packages see the other `sys.platform`, since libraries are built for Linux. Text
that our code opens without naming an encoding is an error, as Windows would use a code page.
"""

import builtins
import os
import runpy
import signal
import subprocess
import sys
import warnings

OURS = ("api_models", "ingestion_program", "pgdl", "scoring_program", "starting_kit", "tasks_data")

_ONLY_ON_LINUX = """
    waitid sched_getaffinity sched_setaffinity sched_getscheduler listxattr pidfd_open memfd_create
    posix_fallocate pipe2
"""
# Libraries use some others on Linux, such as SIGKILL. `make lint` finds our uses of those.
_NOT_ON_WINDOWS = """
    fork register_at_fork posix_spawn killpg setsid nice getuid geteuid getpriority fchmod chown
    pread O_NOFOLLOW O_NONBLOCK
    SIGHUP SIGPIPE SIGPROF SIGALRM SIGCHLD SIGUSR1 SIGQUIT setitimer alarm pthread_kill
"""


def python_on(system):
    """The start of a command line, in place of the interpreter."""
    return [sys.executable, "-P", "-X", "warn_default_encoding", __file__, system]


def _pretend(system):
    class Sys:
        platform = system

        def __getattr__(self, name):
            return getattr(sys, name)

        def __setattr__(self, name, value):
            setattr(sys, name, value)

    real_import, popen, spawn = builtins.__import__, subprocess.Popen.__init__, os.posix_spawn

    def import_(name, scope=None, *rest, **named):
        if name == "sys" and ((scope or {}).get("__package__") or "").startswith(OURS):
            return Sys()
        return real_import(name, scope, *rest, **named)

    def wrapped(command):
        if command[0] != sys.executable or "pip" in command:
            return command
        at = next(index for index, part in enumerate(command) if part in ("-c", "-m"))
        return [*command[:at], *python_on(system)[1:], *command[at:]]

    def unsafe_fork():
        raise AssertionError("A fork is unsafe on macOS.")

    builtins.__import__ = import_
    subprocess.Popen.__init__ = lambda self, args, **named: popen(self, wrapped(args), **named)
    os.posix_spawn = lambda path, args, environment: spawn(path, wrapped(args), environment)
    os.fork = unsafe_fork
    warnings.simplefilter("ignore", EncodingWarning)
    names = _ONLY_ON_LINUX
    if system == "win32":
        names += _NOT_ON_WINDOWS
        sys.modules.update(dict.fromkeys(("fcntl", "grp", "pwd", "resource")))
        warnings.filterwarnings("error", category=EncodingWarning, module="|".join(OURS))
    for name in names.split():
        for module in (os, signal):
            vars(module).pop(name, None)


if __name__ == "__main__":
    system, option, program, *arguments = sys.argv[1:]
    _pretend(system)
    sys.argv = [option, *arguments]
    if option == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})

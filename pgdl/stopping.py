"""SIGTERM and a closed terminal unwind a command as Ctrl-C does, so that it cleans up."""

import signal

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def stop_as_on_ctrl_c() -> None:
    """Makes the stop signals raise KeyboardInterrupt, unless already ignored or handled."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)

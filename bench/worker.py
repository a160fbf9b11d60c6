"""A library's own process. It is suspended between its turns, because idle thread pools spin."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar, cast

from bench.session import Session

TIMEOUT_SECONDS = 120

P = ParamSpec("P")
T = TypeVar("T")


class CallError(Exception):
    """The library refused the request, crashed or hung."""


class Worker:
    _awake: ClassVar["Worker | None"] = None

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self._threads = threads
        self._start()

    def ask(
        self, method: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Calls a method of the process's Session, while every other worker is suspended."""
        if Worker._awake is not self:
            if Worker._awake:
                Worker._awake._signal(signal.SIGSTOP)
            self._signal(signal.SIGCONT)
            Worker._awake = self
        try:
            self._pipe.send((method, args, kwargs))
            if not self._pipe.poll(TIMEOUT_SECONDS):
                raise TimeoutError
            reply = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            ending = "hung" if isinstance(error, TimeoutError) else "crashed"
            reply = CallError(f"{ending} (exit code {self._process.exitcode})")
            self._start()
            Worker._awake = self
        if isinstance(reply, CallError):
            raise reply
        return cast(T, reply)

    def close(self) -> None:
        if Worker._awake is self:
            Worker._awake = None
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self.name, self._threads))
        self._process.start()
        theirs.close()

    def _signal(self, number: int) -> None:
        os.kill(cast(int, self._process.pid), number)


def _serve(pipe: Connection, name: str, threads: int) -> None:
    # In a group of its own, a suspended process is hung up on when its parent dies.
    os.setpgrp()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    session = Session(name, threads)
    while True:
        try:
            method, args, kwargs = pipe.recv()
        except EOFError:
            return
        reply: Any
        try:
            reply = method(session, *args, **kwargs)
        except Exception as error:  # Each library refuses a dtype with an error of its own.
            reply = CallError(f"{type(error).__name__}: {' '.join(str(error).split())[:160]}")
        pipe.send(reply)

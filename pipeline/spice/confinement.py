"""Having the kernel confine this process, and all that it starts, for good.

Landlock forbids running programs, and changing any file outside one folder. A seccomp filter
forbids opening sockets, and mapping new machine code, as `codemodel` and `osdi` do. Neither needs
root. Reading files stays free.
"""

import ctypes
import os
import platform
import struct
import sys
from errno import EACCES
from mmap import PROT_EXEC
from typing import NamedTuple


class _Machine(NamedTuple):
    """The numbers by which seccomp knows an architecture and its system calls."""

    architecture: int
    socket: int
    mmap: int
    mprotect: int


_MACHINES = {
    "x86_64": _Machine(0xC000003E, socket=41, mmap=9, mprotect=10),
    "aarch64": _Machine(0xC00000B7, socket=198, mmap=222, mprotect=226),
}

# From linux/landlock.h
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
_REMOVE_FILE, _MAKE_FILE, _TRUNCATE = 1 << 5, 1 << 8, 1 << 14
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15}  # how many bits it knows, of those that matter here

# From linux/prctl.h, linux/seccomp.h and linux/bpf_common.h
_SET_SECCOMP, _SET_NO_NEW_PRIVILEGES, _FILTER = 22, 38, 2
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_CALL, _ARCHITECTURE, _THIRD_ARGUMENT = 0, 4, 32  # offsets in seccomp_data
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000

_libc = ctypes.CDLL(None, use_errno=True)


def confine(scratch: str) -> None:
    """From now on, write only under `scratch`. Raises `OSError` where the kernel cannot."""
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        raise OSError("that needs Linux on x86-64 or ARM64")
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    try:
        _restrict_files(scratch)
    except OSError as error:
        raise OSError(f"that needs Landlock, of Linux 5.13 or later: {error.strerror}") from None
    _restrict_calls(_MACHINES[platform.machine()])


def _restrict_files(scratch: str) -> None:
    version = _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    known = (1 << _RIGHTS_IN_VERSION[min(version, max(_RIGHTS_IN_VERSION))]) - 1
    ruleset = _call(
        "syscall", _CREATE_RULESET, struct.pack("Q", known & ~(_READ_FILE | _READ_DIR)), 8, 0
    )
    writing = (_WRITE_FILE | _TRUNCATE) & known
    for path, rights in ((scratch, writing | _MAKE_FILE | _REMOVE_FILE), (os.devnull, writing)):
        place = os.open(path, os.O_PATH)
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        os.close(place)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _restrict_calls(machine: _Machine) -> None:
    steps = [  # an operation, the steps to skip if true and if false, and its operand
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 0, 7, machine.architecture),
        (_LOAD, 0, 0, _CALL),
        (_IF_EQUAL, 5, 0, machine.socket),
        (_IF_EQUAL, 1, 0, machine.mmap),
        (_IF_EQUAL, 0, 2, machine.mprotect),
        (_LOAD, 0, 0, _THIRD_ARGUMENT),
        (_IF_ANY_BIT, 1, 0, PROT_EXEC),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL_WITH | EACCES),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _call("prctl", _SET_SECCOMP, _FILTER, struct.pack("HP", len(steps), ctypes.addressof(code)))


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    if (result := getattr(_libc, function)(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result

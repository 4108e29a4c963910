"""Groups standard input through libweir_c, with nothing but ctypes."""

import ctypes
import sys
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

RowsCallback = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_int)


class Ports(ctypes.Structure):
    _fields_ = [
        ("context", c_void_p),
        ("rows", RowsCallback),
        ("rejects", c_void_p),
        ("warning", c_void_p),
        ("acknowledge", c_void_p),
    ]


def print_rows(_context: int, text: int, size: int, _last: int) -> int:
    try:
        sys.stdout.buffer.write(ctypes.string_at(text, size))
    except OSError:
        return -1  # ctypes cannot pass an exception on
    return 0


def call(function: str, *arguments: object) -> None:
    error = c_char_p()
    if weir[function](*arguments, byref(error)) != 0:
        message = (error.value or b"").decode(errors="replace")
        weir.weir_message_free(error)
        raise RuntimeError(message)


weir = ctypes.CDLL("libweir_c.so.0")
spec = b"{by: client, time: ts, every: 5m, agg: [sent=sum(bytes)]}"
ports = Ports(rows=RowsCallback(print_rows))
engine, producer = c_void_p(), c_void_p()
try:
    call("weir_engine_start", spec, byref(ports), byref(engine))
    call("weir_producer_open", engine, b"stdin", None, byref(producer))
    while chunk := sys.stdin.buffer.read(1 << 16):
        call("weir_push", producer, chunk, c_size_t(len(chunk)), 0, c_uint64(0))
    call("weir_engine_close", engine)
finally:
    weir.weir_producer_free(producer)
    weir.weir_engine_free(engine)

import os

import pytest

from pylibuv import uv
from support.child import output_of
from support.handles import owned
from support.streams import recorder, run_until
from support.system import open_descriptors, termios


@pytest.fixture
def pty():
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


def is_raw(fd):
    return not termios.tcgetattr(fd)[3] & termios.ICANON


def test_a_raw_terminal_delivers_each_key(loop, pty):
    keyboard, terminal = pty
    tty, reads = owned(uv.TTY(loop, terminal)), []
    tty.set_mode(uv.TTYMode.RAW)
    tty.read_start(recorder(reads))
    os.write(keyboard, b"k")
    run_until(loop, lambda: reads)
    tty.write(b"seen")
    assert (reads, os.read(keyboard, 9)) == ([(b"k", None)], b"seen")


def test_the_window_size_is_columns_then_rows(loop, pty):
    termios.tcsetwinsize(pty[0], (24, 80))
    assert owned(uv.TTY(loop, pty[1])).get_winsize() == (80, 24)


@pytest.mark.parametrize("mode", [uv.TTYMode.RAW, uv.TTYMode.IO])
def test_closing_leaves_the_terminal_as_it_was(loop, pty, mode):
    owned(uv.Pipe(loop))  # libuv opens a spare descriptor with a loop's first stream
    before = open_descriptors()
    tty = uv.TTY(loop, pty[1])
    tty.set_mode(mode)
    assert is_raw(pty[1]) and os.get_blocking(pty[1])
    tty.close()
    assert not is_raw(pty[1])
    assert open_descriptors() == before


def test_the_end_of_the_program_undoes_raw_mode_but_that_of_a_child_does_not(libuv, pty):
    source = """
        import os, sys, termios
        from pylibuv import uv
        uv.TTY(uv.Loop(sys.argv[1]), 0).set_mode(uv.TTYMode.RAW)
        if os.fork():
            os.wait()
            print(termios.tcgetattr(0)[3] & termios.ICANON)
    """
    assert output_of(source, libuv, stdin=pty[1]) == ["0"]
    assert not is_raw(pty[1])


def test_misuse_raises(loop, pty):
    with open(os.devnull) as file, pytest.raises(ValueError, match="kind 'tty'"):
        uv.TTY(loop, file)
    with pytest.raises(ValueError, match="master"):
        uv.TTY(loop, pty[0])
    owned(uv.Pipe(loop)).open(pty[0])
    tty = owned(uv.TTY(loop, pty[1]))
    with pytest.raises(ValueError, match="TTYMode"):
        tty.set_mode(7)
    with pytest.raises(OSError):
        tty.listen(print)
    with pytest.raises(OSError, match="nothing to accept"):
        tty.accept(owned(uv.Pipe(loop)))

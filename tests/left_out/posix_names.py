"""Finding the tests that name something which Windows lacks, for themselves or for a child."""

import importlib
import inspect
import re
from pathlib import Path

_ATTRIBUTE = re.compile(r"(?<![\w.])(os|select|signal|socket)\.(\w+)")
_ON_POSIX_ONLY = {
    "os": """fork forkpty killpg mkfifo openpty getuid geteuid getgid setsid waitid chroot sendfile
        pidfd_open sched_setaffinity O_NONBLOCK O_NOCTTY O_PATH WNOHANG register_at_fork""",
    "select": "epoll poll",
    "signal": """SIGUSR1 SIGUSR2 SIGKILL SIGALRM SIGHUP SIGQUIT SIGCHLD SIGPIPE SIGWINCH SIGSTOP
        SIGURG setitimer alarm pthread_kill pthread_sigmask""",
    "socket": "AF_UNIX SO_REUSEPORT SOCK_SEQPACKET TCP_INFO send_fds",
}
_OTHERS = {
    "{} module": re.compile(r"(?<![\w.])(fcntl|pty|resource|termios)\.(?:[A-Z]|\w+\()"),
    "{} command": re.compile(r"[\[(]\s*\"(sh|cat|sleep|true|echo)\"\s*[,\])]"),
    "{} folder": re.compile(r"[\"'](/proc|/dev|/sys)/"),
    "C compiler that takes Unix flags{}": re.compile(r"(?:\.cc|shared_library)\(()"),
    "{}": re.compile(r"\.((?:create|start|open)_unix_\w+)\("),
}


def missing_name(item):
    """The first such name in the test or its parameters, or None."""
    texts = [inspect.getsource(item.function)]
    for value in getattr(getattr(item, "callspec", None), "params", {}).values():
        if isinstance(value, Path) and value.is_file():
            texts.append(value.read_text("utf-8"))
        elif isinstance(value, str):
            texts.append(value)
    for text in texts:
        for module, name in _ATTRIBUTE.findall(text):
            if name in _ON_POSIX_ONLY[module].split():
                assert not hasattr(importlib.import_module(module), name)
                return f"{module}.{name}"
        for kind, pattern in _OTHERS.items():
            if found := pattern.search(text):
                return kind.format(found[1])
    return None

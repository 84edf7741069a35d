"""The tests of CPython's that cannot apply to another loop, by reason. `*` matches anything."""

LEFT_OUT = {
    "repeats another test with a different selector or child watcher": """
        test_events.PollEventLoopTests.* test_events.SelectEventLoopTests.*
        test_sendfile.PollEventLoopTests.* test_sendfile.SelectEventLoopTests.*
        test_sock_lowlevel.PollEventLoopTests.* test_sock_lowlevel.SelectEventLoopTests.*
        test_subprocess.Subprocess[FMS]*WatcherTests.* test_subprocess.SubprocessThreadedWatcherTests.*
    """,
}

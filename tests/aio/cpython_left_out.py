"""The tests of CPython's that cannot apply to another loop, by reason. `*` matches anything."""

LEFT_OUT = {
    "repeats another test with a different selector or child watcher": """
        *.PollEventLoopTests.* *.SelectEventLoopTests.*
        test_subprocess.Subprocess[FMS]*WatcherTests.* test_subprocess.SubprocessThreaded*
    """,
    "puts a mock inside asyncio's own modules": """
        test_base_events.*.test_create_connection_happy_eyeballs
        test_base_events.*.test_create_connection_happy_eyeballs_ipv4_only
        test_base_events.*.test_create_connection_timeout
        test_base_events.*.test_create_connection_transport_error_closes_sock
        test_base_events.*.test_create_datagram_endpoint_no_addrinfo
        test_base_events.*.test_create_server_soreuseport_only_defined
        test_base_events.*SelectorTests.test_log_slow_callbacks
        test_subprocess.SubprocessProactorTests.test_subprocess_*_pipe_cancelled
        test_unix_events.*SignalTests.test_add_signal_handler_install_error*
        test_unix_events.*SignalTests.test_add_signal_handler_setup_error
        test_unix_events.*SignalTests.test_close
        test_unix_events.*SignalTests.test_remove_signal_handler
        test_unix_events.*SignalTests.test_remove_signal_handler_2
        test_unix_events.*SignalTests.test_remove_signal_handler_error*
    """,
    "uses a private part of asyncio's loop or transports": """
        test_base_events.*.test_create_connection_ssl_server_hostname_default
        test_events.*.test_internal_fds
        test_events.*.test_unclosed_pipe_transport
        test_sendfile.*.test_sendfile_force_unsupported_native
        test_server_context.*SSLTests.test_gh140947
        test_ssl.TestSSL.test_remote_shutdown_receives_trailing_data*
        test_subprocess.*.test_pause_reading
        test_unix_events.*SignalTests.test_handle_signal_cancelled_handler
        test_windows_events.ProactorTests.test_address_argument_type_error
        test_windows_events.ProactorTests.test_connect_pipe_cancel
        test_windows_events.ProactorTests.test_wait_for_handle*
    """,
    "pins what asyncio's Proactor loop does, where we do as its selector loop": """
        test_proactor_events.*SockSendfileTests.test_sock_sendfile_iobuffer
        test_proactor_events.*SockSendfileTests.test_sock_sendfile_not_*
        test_sock_lowlevel.Proactor*.test_datagram_send_to_non_listening_address_*
        test_windows_events.ProactorTests.test_close
    """,
    "pins how asyncio's Proactor loop fails on a file, or on a pipe that we can use": """
        test_windows_events.ProactorPipeObjectSupportTests.test_*_non_overlapped_pipe
        test_windows_events.ProactorPipeObjectSupportTests.test_*_os_pipe
        test_windows_events.ProactorPipeObjectSupportTests.test_*_regular_file
    """,
    "counts on the loss of a pipe's client that left before it was accepted, which we serve": """
        test_windows_events.ProactorTests.test_client_pipe_stat
    """,
    "needs a child watcher, which Python 3.14 removed": """
        test_subprocess.GenericWatcherTests.*
    """,
}

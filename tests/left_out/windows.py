"""What Windows lacks. `posix_names.py` finds the tests that name such a thing outright."""

LEFT_OUT = {
    "Windows: --exec cannot swap or trace a libuv": """
        exec/*.py
        cli/test_options.py::test_trouble_is_named_and_has_status_2[*no-such-program*]
        production/test_switch.py::test_a_traced_command_takes_the_switch_too
    """,
    "Windows: `pylibuv watch` needs Linux": "production/test_watch.py",
    "Windows: there is no SIGUSR1, seccomp or chroot": """
        robustness/test_confinement.py
        uv/test_signal.py
    """,
    "Windows: this test builds for POSIX": "bundle/test_rebuild.py",
    "Windows: there is no virtual time": """
        virtual_time/*.py
        aio/test_patches.py::test_a_profiler_hears_of_a_call_on_each_side_of_a_wait
        docs/test_samples.py::test_sample[tutorial-asyncio.md:*]
        docs/test_samples.py::test_sample[virtual-time.md:*]
        node/test_node_net.py::test_a_paused_socket_stops_reading_at_its_mark
    """,
    "Windows: there is no fork": """
        robustness/test_interrupts.py
        robustness/test_faults.py::test_multiprocessing_works_from_a_live_loop[fork*]
    """,
    "Windows: a signal that is sent to one process ends it": """
        node/test_cases.py::test_case_matches_node[process_signal.*]
        node/test_node_endings.py::test_without_its_last_listener_a_signal_kills_again
        node/test_program.py::test_ctrl_c_ends_the_program
        robustness/test_faults.py::test_ctrl_c_at_any_moment_ends_the_run_and_the_next_run_works
        trace/test_trace_command.py::test_a_signal_keeps_the_trace
        uv/test_io_examples.py::test_the_proxy_carries_both_directions_past_a_half_close
    """,
    "Windows: a loop has no descriptor that others can watch": """
        embed/test_guest.py
        uv/test_loop.py::test_a_loop_leaves_the_standard_descriptors_free
        uv/test_poll.py::test_a_loop_watches_another_but_two_cannot_watch_each_other
    """,
    "Windows: there is no pseudo-terminal": "uv/test_tty.py",
    "Windows: libuv's calls are overlapped, so a blocking mode does not matter to them": """
        uv/test_shared_mode.py
        uv/test_pipe.py::test_the_callers_descriptor_stays_open_and_gets_its_blocking_mode_back
    """,
    "Windows: nothing tells which thread holds the GIL": """
        trace/test_blocks.py::test_a_thread_that_never_lets_go_of_the_gil_prints_its_stack
        trace/test_blocks.py::test_another_thread_that_holds_the_gil_is_named_with_its_stack
    """,
}

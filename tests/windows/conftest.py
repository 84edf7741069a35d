from support.system import IS_WINDOWS

collect_ignore_glob = [] if IS_WINDOWS else ["test_*.py"]

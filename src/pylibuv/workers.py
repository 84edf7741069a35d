"""Worker classes for gunicorn: `gunicorn -k pylibuv.workers.UvicornWorker app:app`."""

import importlib.util

if importlib.util.find_spec("uvicorn_worker"):
    from uvicorn_worker import UvicornWorker as _Base
else:
    from uvicorn.workers import UvicornWorker as _Base

__all__ = ["UvicornWorker"]


class UvicornWorker(_Base):  # type: ignore[misc]
    """uvicorn's worker, on pylibuv's loop."""

    CONFIG_KWARGS = {**_Base.CONFIG_KWARGS, "loop": "pylibuv:new_event_loop"}

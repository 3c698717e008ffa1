"""A Ray cluster on 127.0.0.1 that contacts nothing else, for the tests and the benchmark."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads this on import. Without it, Ray finds its address by routing to a public DNS server, whatever it is told.
if "ray" in sys.modules:
    raise ImportError("import local_ray before ray")
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def cluster(cpus: int, **options: Any) -> Iterator[None]:
    import ray

    # Ray's sockets go in this folder, so its path must be short.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Even with usage statistics off, Ray asks the clouds' metadata servers where it is, unless this file says.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with mock.patch.dict(os.environ, HOME=home):
            ray.init(
                address="local",
                num_cpus=cpus,
                include_dashboard=False,
                object_store_memory=100 << 20,
                log_to_driver=False,
                _node_ip_address="127.0.0.1",
                _temp_dir=home,
                **options,
            )
        try:
            yield
        finally:
            ray.shutdown()

"""Random programs print the same in pylibuv as their twins do in Node."""

import json
import os
import sys

import pytest
from compare import RECORDING, clocked_environment, differences, run_in_node, run_in_pylibuv

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="clock.c replaces epoll")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return clocked_environment(tmp_path_factory.mktemp("clock"))


def assert_same(seeds, expected, environment):
    found = differences(seeds, expected, run_in_pylibuv(seeds, "1.50", environment))
    assert not found, "\n\n".join(found)


def test_recorded_twins(environment):
    recording = json.loads(RECORDING.read_text())
    assert len(recording) >= 200
    assert_same([int(seed) for seed in recording], list(recording.values()), environment)


@pytest.mark.live
def test_twins_in_real_node(environment, tmp_path):
    node, seeds = os.environ["PYLIBUV_TEST_NODE"], list(range(200, 300))
    expected = [run_in_node(node, seed, tmp_path, environment) for seed in seeds]
    assert_same(seeds, expected, environment)

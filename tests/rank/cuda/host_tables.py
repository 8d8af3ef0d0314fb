"""Tables in host memory, as the simulator sees them. Usage: SCRIPT BIN_DIRECTORY"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN = Path(sys.argv.pop(1))
NOT_STARTED = "backend 1, device -1, plug-in 0\n"
STARTED = "backend 3, device 0, plug-in 1\n"
MIB = 2**20


def simulate(backend, program, arguments, flags="", text=None):
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        command = [BIN / "nest-sim", "--stats", stats, *flags.split(), BIN / program]
        done = subprocess.run(
            command + arguments.split(),
            input=text,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"NESTRT_BACKEND": backend},
            timeout=500,
            check=False,
        )
        return done.stdout, json.loads(stats.read_text()) | {"status": done.returncode}


class Auto(unittest.TestCase):
    def assert_untouched(self, stats):
        self.assertEqual((stats["status"], stats["contexts"], stats["host_calls"]), (0, 0, 0))

    def test_small_tables_never_start_cuda(self):
        output, stats = simulate("auto", "host-table", "10000 0 3 3000")
        self.assertEqual(output, NOT_STARTED)
        self.assert_untouched(stats)

    def test_nor_does_one_table_of_ten_million_rows(self):
        output, stats = simulate("auto", "host-table", "10000000 0 3 1")
        self.assertEqual(output, NOT_STARTED)
        self.assert_untouched(stats)

    def test_nor_does_nest_rank(self):
        output, stats = simulate("auto", "nest-rank", "- --desc v -k 1", text="v\n7\n9\n")
        self.assertEqual(output, "v,rank\n9,1\n")
        self.assert_untouched(stats)

    def test_a_buffer_starts_cuda_and_a_small_table_stays_on_the_cpu(self):
        output, stats = simulate("auto", "host-table", "10000 0 3 1 buffer")
        self.assertEqual(output, STARTED)
        self.assertLess(stats["copied_bytes"], 4096)

    def test_once_it_is_started_a_larger_table_goes_to_the_device(self):
        output, stats = simulate("auto", "host-table", "400000 0 3 1 buffer")
        self.assertEqual(output, STARTED)
        self.assertGreater(stats["copied_bytes"], 400000 * 16)

    def test_rankings_start_cuda_when_together_they_would_have_paid_for_it(self):
        # Each would save 6.4 MB / 4 GB/s - 0.3 ms - 12.8 MB / 20 GB/s = 0.66 ms, of 500.
        self.assertEqual(simulate("auto", "host-table", "400000 0 400000 757")[0], NOT_STARTED)
        output, _ = simulate("auto", "host-table", "400000 0 400000 758", "--devices 0")
        self.assertEqual(output, "backend 2, device -1, plug-in 1\n")

    def test_the_application_starts_cuda_after_creating_the_runtime(self):
        output, stats = simulate("auto", "host-table", "10000 0 3 1 context", "--devices 2")
        self.assertEqual(output, STARTED)
        self.assertEqual(stats["copied_bytes"] // (10000 * 8), 2)  # The application's own.


class Streaming(unittest.TestCase):
    def test_columns_and_results_avoid_pageable_memory(self):
        output, stats = simulate("cuda", "host-table", "50000 0 400 1")
        self.assertEqual(output, STARTED)
        self.assertGreater(stats["copied_bytes"], 50000 * 16 + 40000 * 16)
        self.assertLess(stats["pageable_bytes"], 4096)

    def test_a_table_on_a_device_of_a_quarter_its_size(self):
        output, stats = simulate("cuda", "host-table", "163900 4072 3 1", "--memory 160")
        self.assertGreater(stats["copied_bytes"], 4 * 160 * MIB)
        self.assertEqual(output, STARTED)
        self.assertLess(stats["pageable_bytes"], stats["copied_bytes"] / 4096)


if __name__ == "__main__":
    unittest.main()

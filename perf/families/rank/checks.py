"""The answers must agree with each other, and ours must also keep the rules of order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from families.rank.ours import Ranking
from families.rank.tables import Integers, Table, scramble
from harness import require


class Checker:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.first_digest: tuple[int, int] | None = None

    def check_rows(self, rows: Integers) -> None:
        self.check_kept(self.table.groups[rows], self.table.values[rows])

    def check_kept(self, groups: Integers, values: NDArray[np.float64]) -> None:
        """Tied rows have the same fingerprint, as the peers may keep either."""
        fingerprints = scramble(scramble(groups) + values.view(np.uint64))
        digest = (len(groups), int(fingerprints.sum()))
        self.first_digest = self.first_digest or digest
        require(digest == self.first_digest, "its rows are not those that nestrt kept")

    def check_ranking(self, ranking: Ranking) -> None:
        rows, ranks, offsets = ranking.arrays()
        groups, values = self.table.groups[rows], self.table.values[rows]
        self.check_kept(groups, values)
        same_group = groups[1:] == groups[:-1]
        starts = np.concatenate(([0], np.flatnonzero(~same_group) + 1, [len(rows)]))
        require(np.array_equal(offsets, starts), "the offsets are not where the keys change")
        places = np.arange(1, len(rows) + 1) - np.repeat(offsets[:-1], np.diff(offsets))
        require(np.array_equal(ranks, places), "the ranks do not count from 1 in each group")
        steps = np.diff(values)
        in_order = (steps < 0) | ((steps == 0) & (rows[1:] > rows[:-1]))
        require(in_order[same_group].all(), "a group is out of order")
        if self.table.keys:
            self.check_keys(self.table.arrow.select(self.table.keys).take(rows[offsets[:-1]]))

    def check_keys(self, keys: pa.Table) -> None:
        order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
        require(np.array_equal(order, np.arange(len(keys))), "the groups are out of order")

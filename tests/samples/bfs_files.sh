#!/usr/bin/env bash
# Gives sample-bfs each form of Matrix Market file, and each kind of bad one.
# Usage: bfs_files.sh SAMPLE_BFS
set -euo pipefail
bfs=$1
expect=$(dirname "${BASH_SOURCE[0]}")/expect.sh
banner='%%MatrixMarket matrix coordinate'

# Usage: search STATUS TEXT FILE_CONTENTS [SOURCE]
search() {
  "$expect" "$1" "$2" "$bfs" <(printf '%b' "$3") "${4:-1}"
}

search 0 'reached 1, depth 0, sum of distances 0' "$banner pattern general\n1 1 0"
search 0 'reached 2, depth 1, sum of distances 1' "$banner real general\n3 3 2\n1 2 -1e3\n3 2 .5\n"
for symmetry in symmetric skew-symmetric Hermitian; do
  search 0 'reached 3, depth 2, sum of distances 3' \
    "$banner complex $symmetry\r\n% note\r\n\r\n 3\t3 2\r\n2 1 0 1\r\n3 2 1 0\r\n\r\n"
done

search 1 "line 1: expected '$banner FIELD SYMMETRY'" ''
search 1 "line 1: expected '$banner FIELD SYMMETRY'" 'a,b\n1,2\n'
search 1 'line 1: this is not text: it has a zero byte' '\x1f\x8b\x08\x00'
search 1 'only the coordinate format is supported' '%%MatrixMarket matrix array real general\n'
search 1 'the field is not real, integer, complex or pattern' "$banner text general\n"
search 1 'skew-symmetric or hermitian' "$banner real upper\n"
search 1 'with fewer than 2^31 rows and columns' "$banner real general\n2147483648 1 0\n"
search 1 'line 2: a symmetric matrix must be square' "$banner real symmetric\n2 3 0\n"
search 1 'the matrix is not square, so it is no graph' "$banner real general\n2 3 0\n"
search 1 'fewer entries than its size line says' "$banner pattern general\n2 2 99999999999\n1 2\n"
search 1 'line 4: there are more entries than the size line says' \
  "$banner pattern general\n2 2 1\n1 2\n2 1\n"
search 1 "line 3: expected 'ROW COLUMN VALUE'" "$banner integer general\n2 2 1\n1 2\n"
search 1 'to the number of rows' "$banner pattern general\n2 2 1\n0 1\n"
search 1 'to the number of columns' "$banner pattern general\n2 2 1\n1 3\n"
search 1 'line 3: the value is not a number' "$banner real general\n2 2 1\n1 2 1,5\n"
search 1 'SOURCE is beyond the last vertex' "$banner pattern general\n2 2 0\n" 3
search 2 'vertices count from 1)' '' 0
"$expect" 1 'No such file or directory' "$bfs" "$bfs.absent" 1
"$expect" 1 'Is a directory' "$bfs" . 1

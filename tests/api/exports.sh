#!/usr/bin/env bash
# exports.sh LIBRARY: it exports the public header's functions, and nothing else.
set -euo pipefail
diff <(grep -oP '^(?!typedef)\w[^(]*\b\Ktl_\w+(?=\()' include/tlbench/tlbench.h | sort) \
    <(nm -D --defined-only --format=just-symbols "$1" | sort)

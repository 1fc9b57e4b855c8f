#!/usr/bin/env bash
# manual.sh TLBENCH FOLDER: the man page and the completions there have every flag, and work.
set -euo pipefail
folder=$2
flags=$("$1" --help | grep -oP '^ +(-\w, )?\K--[\w-]+')
for flag in $flags; do
    grep -qF -e "${flag//-/\\-}" "$folder/tlbench.1"
    grep -qF -e "*${flag}[" "$folder/_tlbench"
    grep -qwF -e "$flag" "$folder/tlbench.bash"
done

source "$folder/tlbench.bash"
completes() {
    local expected=$1
    COMP_WORDS=(tlbench "${@:2}") COMP_CWORD=$(($# - 1))
    _tlbench tlbench "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    diff <(echo "$expected") <(echo "${COMPREPLY[*]}")
}
completes precision prec
completes --iterations a.tl --iter
completes --emit explain --em
completes '' run --em
completes bf16 --dtype b
completes flops explain --objective f

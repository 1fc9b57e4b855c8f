#!/usr/bin/env bash
# Makes one C program of the examples in a page of the manual. Usage: manual_program.sh PAGE OUT
# A block tagged `c top` stands at the top of the file, and those tagged `c` are the body of main.
set -euo pipefail

blocks() {
    sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$1"
}

cat >"$2" <<END
$(blocks "$1" 'c top')

int main(void)
{
$(blocks "$1" c)

    fputs(error.message, stderr); /* only a call that fails writes it */
    return error.message[0] != '\0';
}
END

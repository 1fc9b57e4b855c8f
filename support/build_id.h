/* Which build of tlbench this is. Two builds of one version may differ in speed. */
#pragma once

typedef struct {
    char text[41];
} tl_build_id;

/* The linker's hash of the command or the library, in hexadecimal; empty if it wrote none. */
tl_build_id tl_build_id_read(void);

/* Each rank reads its own copy of the files, so ranks that work together first compare them. */
#pragma once

#include "driver/program.h"

/* The text, the sizes and the settings that shape the work. The settings are complete. */
tl_status tl_check_same_program(const tl_program *program, tl_diag *diag);

/* Once they are loaded. */
tl_status tl_check_same_inputs(const tl_program *program, tl_diag *diag);

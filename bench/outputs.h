/* A program's results, for people and for tools. The caller checks the stream; once it has failed,
 * these stop early. */
#pragma once

#include "bench/execute.h"

/* A large tensor is shown in part, unless `every_cell`. */
void tl_outputs_print(FILE *out, const tl_computed *computed, bool every_cell);

/* Written as it goes, since a tree of the values would take many times their memory. False if
 * memory ran out. */
bool tl_outputs_print_json(FILE *out, const tl_computed *computed);

/* The cells of one result that are not zero, as a table of facts. Needs the arena's guard. */
void tl_output_print_csv(tl_arena *arena, FILE *out, const tl_computed *computed, int output);

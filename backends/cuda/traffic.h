/* The bytes that a program moves through a GPU's memory. */
#pragma once

#include "backends/cuda/program.h"

/* For one run, with an entry for each step of the listing. Each launch reads what it needs of its
 * operands once, and writes its results once: L2 is taken to serve what a launch reads again, and
 * to keep nothing for the next. Tensors that stay on the chip cost nothing. */
double *tl_cuda_count_traffic(const tl_cuda_program *program);

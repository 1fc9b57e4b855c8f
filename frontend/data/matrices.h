/* Files that hold one sparse matrix: Matrix Market's, and those of scipy.sparse.save_npz. The
 * values that either lists at one position are to be added, as SciPy adds them. */
#pragma once

#include "frontend/data/cells.h"
#include "frontend/data/zip.h"

bool tl_has_market_banner(const char *path);

tl_status tl_market_read_shape(tl_data_file *file, tl_diag *diag);
tl_status tl_npz_read_shape(tl_data_file *file, tl_diag *diag);

/* Into an empty list of the file's rank. No extent is past TL_MAX_LISTED. */
tl_status tl_market_list(const tl_data_file *file, tl_cell_list *cells, tl_diag *diag);
tl_status tl_npz_list(const tl_data_file *file, tl_cell_list *cells, tl_diag *diag);

/* Each of these has a file of its name. */
#pragma once

#include "optimizer/optimizer.h"

tl_pass_fn tl_pass_simplify, tl_pass_cse, tl_pass_dce, tl_pass_factor, tl_pass_flatten,
    tl_pass_order, tl_pass_boolean, tl_pass_layout, tl_pass_fuse, tl_pass_block;

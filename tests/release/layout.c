#include "tests/release/layout.h"

#include "tlbench/tlbench.h"

#define VALUE(expression) {#expression, (long)(expression)}
#define MEMBER(type, member) VALUE(offsetof(type, member)), VALUE(sizeof(((type *)0)->member))

/* The structs that the library hands out may grow, so their own sizes are not here. */
const layout_fact LAYOUT[] = {VALUE(sizeof(tl_status)),
                              VALUE(TL_OK),
                              VALUE(TL_ERR_INPUT),
                              VALUE(TL_ERR_BACKEND),
                              VALUE(TL_ERR_VERIFY),
                              VALUE(TL_ERR_REGRESSION),
                              VALUE(TL_INTERRUPTED),
                              VALUE(sizeof(tl_render_style)),
                              VALUE(TL_RENDER_TEXT),
                              VALUE(TL_RENDER_JSON),
                              VALUE(sizeof(tl_error)),
                              MEMBER(tl_error, message),
                              MEMBER(tl_error, line),
                              MEMBER(tl_error, column),
                              MEMBER(tl_array, name),
                              MEMBER(tl_array, rank),
                              MEMBER(tl_array, shape),
                              MEMBER(tl_array, cells),
                              MEMBER(tl_array, cell_size),
                              MEMBER(tl_array, data),
                              MEMBER(tl_times, count),
                              MEMBER(tl_times, seconds),
                              MEMBER(tl_times, median),
                              MEMBER(tl_times, mean),
                              MEMBER(tl_times, std_dev),
                              MEMBER(tl_times, min),
                              MEMBER(tl_times, max),
                              MEMBER(tl_times, median_low),
                              MEMBER(tl_times, median_high),
                              MEMBER(tl_times, outliers),
                              MEMBER(tl_invocation, backend),
                              MEMBER(tl_invocation, device),
                              MEMBER(tl_invocation, stream),
                              MEMBER(tl_invocation, context),
                              MEMBER(tl_invocation, context_count),
                              MEMBER(tl_invocation, threads),
                              MEMBER(tl_invocation, iteration),
                              {0}};

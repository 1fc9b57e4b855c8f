/* How a call into tlbench ended. The values are also the command's exit statuses. */
#ifndef TLBENCH_STATUS_H
#define TLBENCH_STATUS_H

typedef enum {
    TL_OK = 0,
    TL_ERR_INPUT = 1,      /* the program, its data or a setting is wrong, or past a limit */
    TL_ERR_BACKEND = 2,    /* a back end is not available, or failed */
    TL_ERR_VERIFY = 3,     /* a result disagrees with the reference */
    TL_ERR_REGRESSION = 4, /* the regression gate tripped */
#ifdef TL_INSIDE
    /* The library tells these apart, and returns them as TL_ERR_INPUT. */
    TL_ERR_MEMORY,
    TL_ERR_INTERNAL, /* a fault of tlbench's own, such as an invalid graph */
#endif
    TL_INTERRUPTED = 130
} tl_status;

#endif

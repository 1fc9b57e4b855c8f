#include "backends/fixpoints.h"

#include <stdio.h>

const tl_node *tl_named_member(const tl_fixpoint *fixpoint)
{
    const tl_node *found = NULL;
    for (int i = fixpoint->members.count - 1; i >= 0; i--) {
        const tl_node *member = fixpoint->members.items[i];
        if (member->recursion && (!found || member->name[0] != '%'))
            found = member;
    }
    return found;
}

tl_status tl_fail_unsettled(tl_diag *diag, const tl_node *node, const int64_t *cell, int64_t rounds)
{
    char place[256] = "";
    size_t length = 0;
    for (int axis = 0; axis < node->rank && axis < TL_NAMED_AXES && length < sizeof place; axis++)
        length +=
            (size_t)snprintf(place + length, sizeof place - length, "%s%lld%s", axis ? ", " : "[",
                             (long long)cell[axis], axis == node->rank - 1 ? "]" : "");
    tl_diag_set(diag, node->span, "%s%s still changes after %lld %s, the most that are allowed",
                node->name, place, (long long)rounds, rounds == 1 ? "round" : "rounds");
    tl_advise(diag, "look for a cycle that improves for ever, such as one of negative length; or "
                    "raise --max-rounds");
    return TL_ERR_INPUT;
}

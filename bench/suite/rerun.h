/* What the gate runs. The context of each is the tl_batch that the new result is from. */
#pragma once

#include "bench/suite/batch.h"
#include "results/gate/gate.h"

tl_remeasure_fn tl_batch_remeasure;
tl_race_fn tl_batch_race;

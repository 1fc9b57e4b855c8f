/* The members of each kind of document, as docs/schema.json describes them. */
#pragma once

#include "results/json/record.h"

extern const tl_record_type tl_heading_type, tl_fixpoint_type, tl_result_type, tl_comparison_type,
    tl_precision_type, tl_explanation_type, tl_stage_type, tl_passes_type, tl_devices_type,
    tl_suites_type;

/* All of a tl_batch_result but its `results`, and all of a tl_document but its main part. */
extern const tl_record_type tl_batch_type, tl_document_type;

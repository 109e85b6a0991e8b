#include "kernels.h"
// The real source, which needs the definitions above.
#include "../../kernels/sssp.cu"

KERNEL(sssp_reset);
KERNEL(sssp_import);
KERNEL(sssp_step);
KERNEL(sssp_export);

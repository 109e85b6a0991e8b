#include "kernels.h"
// The real source, which needs the definitions above.
#include "../../kernels/patterns.cu"

KERNEL(fill_rand);
KERNEL(fill_seq);
KERNEL(verify);
KERNEL(count_zero);

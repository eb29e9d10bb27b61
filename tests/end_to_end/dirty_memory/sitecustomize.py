"""With this directory on PYTHONPATH, new memory holds NaNs, which exposes uninitialized reads."""

import ctypes

M_PERTURB = -6

# glibc fills new memory with the low byte's complement. MALLOC_PERTURB_ cannot ask for 0xFF.
ctypes.CDLL(None).mallopt(M_PERTURB, 0x100)

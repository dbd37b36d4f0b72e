#!/bin/sh
# Run a command with the kernels that the image has compiled, if this processor can run them.
# Otherwise they are compiled for it, once, into the CARTSERVE_KERNEL_DIR that the image sets.
if [ "$(uname -m)" != x86_64 ]; then
  target=generic
elif /lib64/ld-linux-x86-64.so.2 --help | grep -q 'x86-64-v3 (supported'; then
  target=x86-64-v3
else
  exec "$@"
fi
export NUMBA_CPU_NAME="$target" NUMBA_CPU_FEATURES= CARTSERVE_KERNEL_DIR=/opt/cartserve/kernels
exec "$@"

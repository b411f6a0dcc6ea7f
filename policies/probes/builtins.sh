#!/bin/sh
# Prints OpenCL C that calls the named builtins of builtins.txt, or all of them. `nothing` names none.
# usage: sh builtins.sh [TYPE] [NAME...]
# $WITHOUT is a list of regular expressions. A check is left out if one matches its NAME:TYPE:RESULT.
# $LANES_IN_A_KERNEL may be up to 256. A compiler's time grows with the number of kernels, and with their length.
# $FEW_WIDTHS, or emulation, leaves most builtins with 1 and 4 lanes.
cat builtins.cl && NAMES=$* FEW_WIDTHS=${FEW_WIDTHS:-${EMULATED-}} awk -f builtins.awk builtins.txt

#!/bin/sh
# Prints OpenCL C that calls the named builtins of builtins.txt, or all of them. `nothing` names none.
# usage: sh builtins.sh [TYPE] [NAME...]
# $WITHOUT is a list of regular expressions. A check is left out if one matches its NAME:TYPE:RESULT.
# $LANES_IN_A_KERNEL may be up to 256. A compiler's time grows with the number of kernels, and with their length.
cat builtins.cl && NAMES=$* awk -f builtins.awk builtins.txt

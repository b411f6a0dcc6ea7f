#!/bin/sh
# usage: sh compile-hiprtc.sh FILE OPTION..., after `cc -o hiprtc hiprtc.c -ldl`
. ./probe.sh

# In HIP 5, hiprtc is a part of the runtime.
library=$(shipped '.*/libhiprtc[.]so[.][0-9]+' || shipped '.*/libamdhip64[.]so[.]5') || skip 'it has no hiprtc'
loading ./hiprtc "$(echo "$library" | head -n 1)" "$@"

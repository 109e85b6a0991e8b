#!/usr/bin/env bash
# Cargo runs this in place of rustc. It adds our flags to those that cargo has worked out, so the
# user's flags hold wherever they were set. It needs bash, since dash would drop variables with
# names such as CARGO_BIN_EXE_my-tool.

added=()
if [[ -n $TIME_BENCH_ALIGN_FLAG ]]; then
    added+=("$TIME_BENCH_ALIGN_FLAG")
fi

# Profiles need symbols and source lines. Every optimised crate gets them, so that one build of a
# dependency serves both for measuring and for profiling.
if [[ -n $TIME_BENCH_DEBUG_INFO && $* == *opt-level=* ]]; then
    added+=(-Cdebuginfo=limited -Cstrip=none)
fi

# Cargo sets CARGO_TARGET_TMPDIR for bench and test targets alone.
if [[ -n $TIME_BENCH_RECORD_LINK && -n $CARGO_TARGET_TMPDIR ]]; then
    folder='' suffix='' previous=''
    for argument; do
        [[ $previous == --out-dir ]] && folder=$argument
        [[ $argument == extra-filename=* ]] && suffix=${argument#*=}
        previous=$argument
    done
    if [[ -n $folder ]]; then
        added+=(-Csave-temps "--print=link-args=$folder/$CARGO_CRATE_NAME$suffix.link")
    fi
fi

exec ${TIME_BENCH_USER_WRAPPER:+"$TIME_BENCH_USER_WRAPPER"} "$@" "${added[@]}"

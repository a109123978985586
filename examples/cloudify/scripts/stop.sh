#!/bin/sh
set -eu

pid=$(ctx instance runtime_properties pid)
kill "$pid" 2>/dev/null || ctx logger warn "process $pid had ended already"

#!/bin/sh
set -eu

ctx download-resource "$(ctx node properties program)" "$PWD/program.py" >/dev/null
ctx instance runtime_properties folder "$PWD"
ctx logger info "installed $(ctx node name) in $PWD"

#!/bin/sh
set -eu

rm -f "$(ctx target instance runtime_properties folder)/tokens/$(ctx source instance id)"
ctx logger info "dismissed $(ctx source instance id)"

#!/bin/sh
echo "waiting at the gate"
# Bounded, so that a test which fails leaves nothing running for long.
tries=1200
while [ ! -e "$GATE" ] && [ "$tries" -gt 0 ]; do
    tries=$((tries - 1))
    sleep 0.1
done
if [ "$STOCK" = empty ]; then
    echo "the shelves are bare: $GREETING" >&2
    exit 3
fi
echo "open for business"

#!/bin/sh
echo "painting the sign: $GREETING"

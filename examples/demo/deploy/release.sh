#!/bin/sh
# TODO: stop using the shared key AKIAIOSFODNN7EXAMPLE
echo "deploying"

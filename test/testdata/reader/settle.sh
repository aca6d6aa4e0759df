#!/bin/sh
test -n "$CONFIGCENTER_FENCING_TOKEN"

#!/usr/bin/env bash
# Usage: api/baselines.sh check|record
# Compares the Go API and the OpenAPI document with their baselines, or records those anew.
source packaging/trials/lib.sh
PATH=$checkout/bin:$checkout/bin/tools:$PATH
api=$checkout/api

(cd "$checkout" && goapi ./client ./coord) >go.txt
start_center data
curl -fsS -H "Authorization: Bearer $CONFIGCENTER_TOKEN" "$CONFIGCENTER_SERVER/api/v1/openapi.json" | jq --sort-keys . >openapi.json
stop center
rm center.log

if [ "$1" = record ]; then
	cp go.txt openapi.json "$api"
	exit
fi

broken=false
LC_ALL=C comm -23 "$api/go.txt" go.txt >lost.txt
if [ -s lost.txt ]; then
	sed 's/^/no longer: /' lost.txt
	broken=true
fi
oasdiff breaking --fail-on WARN --severity-levels "$api/severity.txt" "$api/openapi.json" openapi.json || broken=true
if $broken; then
	fail "this breaks users' programs; see api/README.md"
elif ! cmp -s go.txt "$api/go.txt" || ! cmp -s openapi.json "$api/openapi.json"; then
	echo "Nothing is broken. \`make baselines\` adds what is new to the baselines."
fi

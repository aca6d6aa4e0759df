#!/bin/sh
# The two jobs of a repository that is the source of its apps' config.
#
#   pipeline.sh plan    on a proposed change: check it, show it, and save the plan
#   pipeline.sh apply   once it is accepted: release what the plan showed, staging first
#
# Both need CONFIGCENTER_SERVER and CONFIGCENTER_TOKEN. Pass the plan from the first job to the second.
set -u

tree=${CONFIG_TREE:-$(dirname "$0")/config}
plan=${CONFIG_PLAN:-plan.json}

case ${1:-} in
plan)
	configcenter plan "$tree" 'staging/*' 'prod/*' --out "$plan"
	case $? in
	0) echo "Nothing to release." ;;
	2) echo "Review the changes above." ;;
	*) exit 1 ;;
	esac
	;;
apply)
	configcenter apply "$tree" --plan "$plan" --wait --timeout 30m
	code=$?
	case $code in
	0) echo "Every online server is current." ;;
	3) echo "Servers refused the release and keep their old config. Revert the change." ;;
	4) echo "The release was rolled back. Revert the change." ;;
	5) echo "Someone aborted or superseded the release." ;;
	6 | 7) echo "The release is still under way, or awaits approval. Run this job again to follow it." ;;
	8) echo "The release was not approved." ;;
	esac
	exit $code
	;;
*)
	echo "usage: $0 plan|apply" >&2
	exit 1
	;;
esac

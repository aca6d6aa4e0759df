# shellcheck shell=bash
# What the trials share. Sourcing it moves to a scratch folder, which goes at exit with all that was started.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
cd "$scratch"
declare -A running
unset "${!CONFIGCENTER_@}"
CONFIGCENTER_TOKEN=$(head -c 24 /dev/urandom | sha256sum | cut -c 1-48)
export CONFIGCENTER_TOKEN checkout

finish() {
	local status=$? name
	for name in "${!running[@]}"; do stop "$name" || true; done
	if [ "$status" != 0 ]; then find "$scratch" -maxdepth 1 -name "*.log" -exec tail -v -n 30 {} + >&2; fi
	chmod -R u+w "$scratch" # Go's module cache is read-only
	rm -rf "$scratch"
	exit "$status"
}
trap finish EXIT

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# must CMD... ends the trial if CMD fails, and await repeats it for up to two minutes first.
must() { "$@" || fail "$*"; }

await() {
	local deadline=$((SECONDS + 120))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.2
	done
}

# holds FILE LINE... reports whether FILE is exactly these lines.
holds() { printf '%s\n' "${@:2}" | diff - "$1"; }

# start NAME CMD... runs CMD in the background, with its output in NAME.log.
start() {
	: >"$1.log"
	"${@:2}" >>"$1.log" 2>&1 &
	running[$1]=$!
}

# stop NAME returns the process's exit code.
stop() {
	local pid=${running[$1]}
	unset "running[$1]"
	kill "$pid" && wait "$pid"
}

# start_center DIR takes free ports at first, and then the same ones again.
start_center() {
	local console=${CONFIGCENTER_SERVER:-127.0.0.1:0}
	CONFIGCENTER_ADMIN_TOKEN=$CONFIGCENTER_TOKEN start center \
		configcenter serve --data "$1" --listen "${console#http://}" --zookeeper-listen "${zookeeper:-127.0.0.1:0}"
	await grep -q '^ZooKeeper:' center.log
	zookeeper=$(awk '$1 == "ZooKeeper:" { print $2 }' center.log)
	CONFIGCENTER_SERVER=$(awk '$1 == "Console:" { print $2 }' center.log)
	export CONFIGCENTER_SERVER
	await curl -fsS "$CONFIGCENTER_SERVER/readyz"
}

# start_agent is server 1 of prod/shop. Each reload adds what it finds to the file reloads.
start_agent() {
	start agent configcenter agent --zookeeper "$zookeeper" --app prod/shop --id 1 --ip 192.0.2.1 \
		--dir etc --cache-dir cache --reload 'cat etc/shop.conf >>reloads'
}

# release WORKERS releases a template that also needs the server list.
release() {
	mkdir -p config/prod/shop
	echo "id={{ .ServerID }} ip={{ .IP }} workers=$1" >config/prod/shop/shop.conf
	configcenter apply config --message "$1 workers" --wait >>cli.log 2>&1
}

# reloaded WORKERS... waits until the agent has reloaded with just these values, in this order.
reloaded() {
	local lines=("${@/#/id=1 ip=192.0.2.1 workers=}")
	await holds reloads "${lines[@]}"
	must holds etc/shop.conf "${lines[-1]}"
}

# main_job needs a running center, and leaves the agent running.
main_job() {
	release 1
	printf 'id,ip\n1,192.0.2.1\n2,192.0.2.2\n' >servers.csv
	configcenter servers import prod/shop servers.csv >>cli.log
	start_agent
	reloaded 1
	release 2
	reloaded 1 2
	configcenter rollback prod/shop 1 --wait >>cli.log 2>&1
	reloaded 1 2 1
	echo "ok: released, reloaded and rolled back"
}

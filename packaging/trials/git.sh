#!/usr/bin/env bash
# Installs the command with `go install` from a git URL and runs the main job. Then a new module imports
# client from that URL, and hot-reloads.
source packaging/trials/lib.sh
module=$(go -C "$checkout" list -m)
downloads=$(go env GOMODCACHE)/cache/download

# The repository is one commit of the files as they are, so the checkout may be shallow, detached or edited.
git -C "$checkout" ls-files --cached --others --exclude-standard -z >files
export GIT_CONFIG_GLOBAL=$scratch/gitconfig GIT_ALLOW_PROTOCOL=file
git config --global user.name trial
git config --global user.email trial@example.invalid
git config --global "url.file://$scratch/repository.git.insteadOf" "https://$module"
git init --quiet --bare --initial-branch main repository.git
snapshot=(git -C "$checkout" --git-dir "$scratch/repository.git" --work-tree .)
"${snapshot[@]}" update-index --add --remove -z --stdin <files
# With a fixed time the same files get the same version, which Go's build cache knows.
GIT_AUTHOR_DATE=2026-01-01T00:00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00:00Z "${snapshot[@]}" commit --quiet --message Snapshot

# A module cache of its own keeps the snapshot out of the machine's, which supplies the dependencies.
go -C "$checkout" mod download
export GOPRIVATE=$module GOMODCACHE=$scratch/modules GOPROXY=file://$downloads GOSUMDB=off GOBIN=$scratch/bin
PATH=$GOBIN:$PATH

go install "$module/cmd/configcenter@latest" 2>>go.log
must grep -q "^Commit: *$(git -C repository.git rev-parse --short=12 HEAD)" <(configcenter version)
start_center data
main_job

cp -R "$checkout/packaging/trials/follower" .
(cd follower && go mod init example.invalid/follower && go get "$module/client@latest" && go build -o "$GOBIN/") 2>>go.log
start follower follower "$zookeeper"
await grep -qx 'loaded id=2 ip=192.0.2.2 workers=1' follower.log
release 3
await grep -qx 'loaded id=2 ip=192.0.2.2 workers=3' follower.log
echo "ok: a new module imports client and hot-reloads"

//go:build unix

package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/cfgnode/configcenter/client"
	"github.com/cfgnode/configcenter/internal/agent"
	"github.com/cfgnode/configcenter/internal/testenv"
	"github.com/cfgnode/configcenter/internal/testpublisher"
	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zktest"
)

// childConfig makes the test binary an agent, for tests that kill one or give it mounts of its own.
const childConfig = "AGENT_TEST_CONFIG"

type nodes = testpublisher.Nodes

type suite struct{ *testing.M }

func (s suite) Run() int { return zktest.Run(s.M) }

func TestMain(m *testing.M) {
	if encoded := os.Getenv(childConfig); encoded != "" {
		fmt.Fprintln(os.Stderr, runChild(encoded))
		os.Exit(1)
	}
	goleak.VerifyTestMain(suite{m})
}

// setup is the part of an agent's configuration that a child process is told.
type setup struct {
	ZooKeeper, Dir, CacheDir, Reload string
	Files                            map[string]agent.Destination
}

func (s setup) config() agent.Config {
	return agent.Config{Dir: s.Dir, Reload: s.Reload, Files: s.Files, DriftInterval: time.Hour, Client: client.Config{
		ZooKeeper: s.ZooKeeper, App: testpublisher.App, ServerID: "7", CacheDir: s.CacheDir,
		CacheAfter: time.Hour, SessionTimeout: 30 * time.Second,
	}}
}

func runChild(encoded string) error {
	var told setup
	if err := json.Unmarshal([]byte(encoded), &told); err != nil {
		return err
	}
	a, err := agent.Open(told.config())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*testenv.Patience)
	defer cancel()
	return a.Run(ctx)
}

// host is one test's app, and a server that runs an agent for it.
type host struct {
	*testing.T
	*testpublisher.Publisher
	zk      *zktest.Server
	config  agent.Config
	scratch string
}

// each runs test on both kinds of server. The agent's reload notes what the files hold.
func each(t *testing.T, test func(h *host)) {
	zktest.EachParallel(t, func(t *testing.T, zk *zktest.Server) {
		h := &host{T: t, Publisher: testpublisher.New(t, zk.Address()).Create(), zk: zk, scratch: t.TempDir()}
		h.config = setup{ZooKeeper: zk.Address(), Dir: t.TempDir(), CacheDir: t.TempDir()}.config()
		h.config.Reload = fmt.Sprintf(`echo "=$(cat %s/*)" >> %s/reloads`, h.config.Dir, h.scratch)
		test(h)
	})
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) open() *agent.Agent {
	h.Helper()
	config := h.config
	config.Client.Logger = slog.New(slog.NewTextHandler(h.Output(), nil))
	a, err := agent.Open(config)
	h.must(err)
	return a
}

func (h *host) start() (stop func()) {
	h.Helper()
	a, done := h.open(), make(chan error)
	ctx, cancel := context.WithCancel(h.Context())
	go func() { done <- a.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		h.must(errors.Join(<-done, a.Close()))
	})
	h.Cleanup(stop)
	return stop
}

func (h *host) once() error {
	h.Helper()
	a := h.open()
	defer func() { h.must(a.Close()) }()
	ctx, cancel := context.WithTimeout(h.Context(), testenv.Patience)
	defer cancel()
	return a.Once(ctx)
}

// startProcess runs the agent as a process, through the wrapper command if there is one.
func (h *host) startProcess(wrapper ...string) *exec.Cmd {
	h.Helper()
	encoded, err := json.Marshal(setup{h.config.Client.ZooKeeper, h.config.Dir, h.config.Client.CacheDir, h.config.Reload, h.config.Files})
	h.must(err)
	wrapper = append(wrapper, os.Args[0])
	cmd := exec.CommandContext(h.Context(), wrapper[0], wrapper[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), childConfig+"="+string(encoded)), h.Output()
	h.must(cmd.Start())
	h.Cleanup(func() { _ = cmd.Wait() }) // it is killed when the test ends
	return cmd
}

func (h *host) path(name string) string { return filepath.Join(h.config.Dir, name) }

func (h *host) write(name, content string) {
	h.Helper()
	h.must(os.WriteFile(h.path(name), []byte(content), 0o600))
}

// wantFiles checks all that dir holds, hidden files too.
func (h *host) wantFiles(dir string, want nodes) {
	h.Helper()
	entries, err := os.ReadDir(dir)
	h.must(err)
	got := nodes{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		h.must(err)
		got[entry.Name()] = string(data)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.Fatalf("%s differs (-want +got):\n%s", dir, diff)
	}
}

// wantReloads checks what the files held at each reload so far.
func (h *host) wantReloads(want ...string) {
	h.Helper()
	data, _ := os.ReadFile(filepath.Join(h.scratch, "reloads")) // missing until the first
	got := strings.Split(strings.ReplaceAll(string(data), "\n", ""), "=")[1:]
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		h.Fatalf("the reloads saw %q, want %q", got, want)
	}
}

// releaseGood releases files and waits until the agent reports all of them in use.
func (h *host) releaseGood(files nodes) {
	h.Helper()
	h.Release(files).AwaitReport(func(r wire.Report) bool {
		for name, content := range files {
			if file := r.Files[name]; file.SHA256 != testpublisher.Hash(content) || file.Error != "" {
				return false
			}
		}
		return len(r.Files) == len(files)
	})
}

// releaseBad releases files and checks that the agent refuses the named one for reason.
func (h *host) releaseBad(files nodes, name, reason string) wire.FileReport {
	h.Helper()
	file := h.Release(files).AwaitFile(name, func(f wire.FileReport) bool { return f.Refused == testpublisher.Hash(files[name]) })
	if !strings.Contains(file.Error, reason) {
		h.Fatalf("the agent refused with %q, want %q", file.Error, reason)
	}
	return file
}

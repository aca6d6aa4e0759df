package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"text/template"

	"go.yaml.in/yaml/v3"
)

// bytesSection counts all that the center sends to ZooKeeper while one shared line is saved,
// planned and released. No client runs, so there are no status reports.
func bytesSection(ctx context.Context) error {
	return inLab(func(l *lab) error {
		zookeeper, err := startZooKeeper(ctx, l)
		if err != nil {
			return err
		}
		var sent atomic.Int64
		proxy, err := startCountingProxy(l, zookeeper, &sent)
		if err != nil {
			return err
		}
		c, err := startCenter(ctx, l, "", proxy)
		if err != nil {
			return err
		}
		var lines [][]string
		version := 0 // a text that the center has stored before would cost it less
		for _, r := range []row{{max(1, rows[0].Servers/10), 64}, {rows[0].Servers, 64}} {
			a, err := c.newFleetApp(ctx, r)
			if err != nil {
				return err
			}
			for range 2 { // the first release, and then the edit
				version++
				sent.Store(0)
				if err := publish(ctx, a, version); err != nil {
					return err
				}
				l.awaitQuiet()
			}
			edit, file := int(sent.Load()), len(newDocument(r.KB).rendered(version, 0))
			lines = append(lines, []string{r.String(), thousands(edit), fmt.Sprintf("%.2f", float64(edit)/float64(file))})
		}
		printTable("Bytes sent to ZooKeeper for an edit of one shared line", []string{"", "Bytes", "× the file"}, lines)
		return nil
	})
}

// startCountingProxy returns an address that leads to target, and adds to sent what goes that way.
func startCountingProxy(l *lab, target string, sent *atomic.Int64) (string, error) {
	listener, err := net.Listen("tcp", local(0))
	if err != nil {
		return "", err
	}
	var tasks sync.WaitGroup
	pump := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // until either side closes
		_ = to.Close()
	}
	tasks.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			tasks.Go(func() { pump(far, io.TeeReader(near, counter{sent})) })
			tasks.Go(func() { pump(near, far) })
		}
	})
	l.onClose(func() {
		_ = listener.Close()
		tasks.Wait() // the center, started later, has been stopped
	})
	return listener.Addr().String(), nil
}

type counter struct{ *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// planSection gives each round a new app and a new text, so that nothing is remembered.
func planSection(ctx context.Context) error {
	return inLab(func(l *lab) error {
		c, err := startCenter(ctx, l, "", "")
		if err != nil {
			return err
		}
		r, measured := rows[0], samples{}
		for version := range cmp.Or(*rounds, 5) {
			a, err := c.newFleetApp(ctx, r)
			if err == nil {
				err = a.save(ctx, version)
			}
			if err != nil {
				return err
			}
			l.awaitQuiet()
			if err := measured.time("center", "plan", func() error { _, err := a.plan(ctx); return err }); err != nil {
				return err
			}
			l.awaitQuiet()
			if err := measured.time("bare", "plan", func() error { return renderAndParse(r, version) }); err != nil {
				return err
			}
		}
		bare := measured.median("bare", "plan")
		printTable("First plan", []string{"", r.String()}, [][]string{
			{"configcenter", beside(measured.median("center", "plan"), bare)},
			{"text/template and one YAML parse, on all cores", figure(bare, "ms")},
		})
		return nil
	})
}

func renderAndParse(r row, version int) error {
	parsed, err := template.New(fileName).Parse(string(newDocument(r.KB).template(version)))
	if err != nil {
		return err
	}
	workers := runtime.GOMAXPROCS(0)
	return inParallel(workers, workers, func(worker int) error {
		var text bytes.Buffer
		for server := worker; server < r.Servers; server += workers {
			text.Reset()
			if err := parsed.Execute(&text, struct{ ServerID, IP string }{serverID(server), serverIP(server)}); err != nil {
				return err
			}
			if err := yaml.Unmarshal(text.Bytes(), new(any)); err != nil {
				return err
			}
		}
		return nil
	})
}

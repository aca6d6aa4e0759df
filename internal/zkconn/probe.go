package zkconn

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
)

// ServerStatus is one server's answer to the command "srvr".
type ServerStatus struct {
	Address     string
	Mode        string
	Connections int
	Nodes       int
	Error       string
}

// Probe asks each server of the address how it is. ctx must have a deadline.
func (c *Conn) Probe(ctx context.Context) []ServerStatus {
	hosts, _, _ := ParseAddress(c.config.Address) // Open has checked it
	statuses := make([]ServerStatus, len(hosts))
	var probes sync.WaitGroup
	for i, host := range hosts {
		probes.Go(func() { statuses[i] = c.probe(ctx, host) })
	}
	probes.Wait()
	return statuses
}

func (c *Conn) probe(ctx context.Context, host string) ServerStatus {
	const longestAnswer = 4096
	status := ServerStatus{Address: host}
	socket, err := c.config.dial(ctx, "tcp", host)
	if err != nil {
		status.Error = err.Error()
		return status
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	_, _ = io.WriteString(socket, "srvr") // a failure shows as no answer
	answer, _ := io.ReadAll(io.LimitReader(socket, longestAnswer))
	fields := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	status.Connections, _ = strconv.Atoi(fields["Connections"])
	status.Nodes, _ = strconv.Atoi(fields["Node count"])
	if status.Mode = fields["Mode"]; status.Mode == "" {
		status.Error = cmp.Or(strings.ToValidUTF8(strings.TrimSpace(string(answer)), ""), "it does not answer")
	}
	return status
}

package zkconn

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"
)

const (
	// quickRounds over the hosts are made before the driver's pause of a second sets in.
	quickRounds = 5
	quickPause  = 60 * time.Millisecond
	// minHandshake keeps a short session timeout from cutting off a slow but healthy server.
	minHandshake = 2 * time.Second
)

// dialer is one session's host provider and dial function. It hands out names, so that each
// dial resolves afresh and one dead name spoils nothing.
type dialer struct {
	session *Session
	socket  atomic.Pointer[socket] // the latest

	// Used by the driver's connecting goroutine alone.
	hosts    []string
	next     int
	attempts int // since the last success
}

func newDialer(session *Session) *dialer { return &dialer{session: session} }

func (d *dialer) Init(shuffled []string) error { d.hosts = shuffled; return nil }
func (d *dialer) Len() int                     { return len(d.hosts) }
func (d *dialer) Connected()                   { d.attempts = 0 }

// Next reports the end of a round, where the driver pauses and notices that it is closed.
func (d *dialer) Next() (host string, pause bool) {
	round, roundStarts := d.attempts/len(d.hosts), d.attempts%len(d.hosts) == 0
	if roundStarts && round > 0 {
		d.sleep(rand.N(quickPause * time.Duration(min(round, quickRounds)))) // also spreads a fleet out
	}
	d.attempts++
	d.next = (d.next + 1) % len(d.hosts)
	return d.hosts[d.next], d.session.life.Err() != nil || roundStarts && round >= quickRounds
}

func (d *dialer) sleep(pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-d.session.life.Done():
	}
}

func (d *dialer) dial(network, address string, _ time.Duration) (net.Conn, error) {
	conn := d.session.conn
	patience := max(minHandshake, conn.config.SessionTimeout/3)
	ctx, cancel := context.WithTimeout(d.session.life, patience)
	defer cancel()

	raw, err := conn.config.dial(ctx, network, address)
	if err != nil {
		conn.noteTrouble(err)
		return nil, err
	}
	socket := newSocket(raw, conn, patience)
	d.socket.Store(socket)
	if err := d.session.life.Err(); err != nil { // closeSocket may have missed it
		socket.Close()
		return nil, err
	}
	return socket, nil
}

func (c Config) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.TLS != nil {
		return (&tls.Dialer{Config: c.TLS}).DialContext(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// closeSocket closes what the driver leaves open after an expiry or in a stalled handshake.
func (d *dialer) closeSocket() {
	if socket := d.socket.Load(); socket != nil {
		socket.Close()
	}
}

package httpauth

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// AddressOf returns the nearest address on the request's way that is not a trusted proxy's.
// What stands further left in X-Forwarded-For is whatever the sender chose to write.
func (a *Authenticator) AddressOf(r *http.Request) string {
	address := parseHop(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		trusted := slices.ContainsFunc(a.config.TrustedProxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) })
		forwarded := parseHop(strings.TrimSpace(hop))
		if !trusted || !forwarded.IsValid() {
			break
		}
		address = forwarded
	}
	return address.String()
}

// parseHop reads an address with or without a port. It returns the zero address for anything else.
func parseHop(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}

package server

import (
	"bytes"
	"crypto/tls"
	"errors"
)

// serving returns the TLS config of a listener, or nil for a plain one.
func serving(certificate *tls.Certificate) *tls.Config {
	if certificate == nil {
		return nil
	}
	return &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
}

// pinnedTo trusts one certificate and no other. That lets a center reach its own listener
// over loopback, whichever names the certificate has and whoever issued it.
func pinnedTo(certificate *tls.Certificate) *tls.Config {
	if certificate == nil {
		return nil
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, certificate.Certificate[0]) {
			return errors.New("the listener's certificate is not this center's")
		}
		return nil
	}}
}

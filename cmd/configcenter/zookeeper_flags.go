package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
)

// zookeeperFlags are the flags of every command that talks to ZooKeeper.
type zookeeperFlags struct {
	address       string
	ca, cert, key string
}

func (z *zookeeperFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&z.address, "zookeeper", "", "ZooKeeper's address, as `HOST:PORT,...[/ROOT]`")
	flags.StringVar(&z.ca, "zookeeper-ca", "", "use TLS, and trust the certificates in this PEM `FILE`")
	flags.StringVar(&z.cert, "zookeeper-cert", "", "use TLS, and present the client certificate in this PEM `FILE`")
	flags.StringVar(&z.key, "zookeeper-key", "", "PEM `FILE` with the key of --zookeeper-cert")
}

// tlsConfig is nil when no TLS flag is set.
func (z *zookeeperFlags) tlsConfig() (*tls.Config, error) {
	if z.ca == "" && z.cert == "" && z.key == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if z.ca != "" {
		pem, err := os.ReadFile(z.ca)
		if err != nil {
			return nil, fmt.Errorf("--zookeeper-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--zookeeper-ca: %s holds no PEM certificate", z.ca)
		}
	}
	if (z.cert == "") != (z.key == "") {
		return nil, errors.New("--zookeeper-cert and --zookeeper-key go together")
	}
	if z.cert != "" {
		pair, err := tls.LoadX509KeyPair(z.cert, z.key)
		if err != nil {
			return nil, fmt.Errorf("--zookeeper-cert: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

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
		var err error
		if config.RootCAs, err = readAuthorities(z.ca); err != nil {
			return nil, fmt.Errorf("--zookeeper-ca: %w", err)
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

func readAuthorities(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

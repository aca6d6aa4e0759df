// Command service is a small web service whose greeting and request limit follow
// the file service.yaml of its app, with no restart:
//
//	greeting: Hello from server {{ .ServerID }}
//	max_body: 1024
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cfgnode/configcenter/client"
)

type settings struct {
	Greeting string `yaml:"greeting"`
	MaxBody  int64  `yaml:"max_body"`
}

func main() {
	config := client.Config{Key: os.Getenv("CONFIGCENTER_APP_KEY")}
	flag.StringVar(&config.ZooKeeper, "zookeeper", "127.0.0.1:2181", "ZooKeeper's address")
	flag.StringVar(&config.App, "app", "dev/service", "the app, as ENV/APP")
	flag.StringVar(&config.ServerID, "id", "", "this server's id; the center assigns one if empty")
	flag.StringVar(&config.IP, "ip", "", "this server's address; found out if empty")
	flag.StringVar(&config.CacheDir, "cache-dir", "", "where the last good configuration is kept")
	listen := flag.String("listen", "127.0.0.1:0", "the address to serve on")
	flag.Parse()
	if err := run(config, *listen); err != nil {
		log.Fatal(err)
	}
}

func run(config client.Config, listen string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := client.Open(config)
	if err != nil {
		return err
	}
	defer c.Close()

	current, err := client.Watch(ctx, c, "service.yaml", client.Options[settings]{
		Decode: yaml.Unmarshal,
		Apply: func(_ context.Context, next settings) error {
			if next.MaxBody <= 0 {
				return errors.New("max_body must be above 0") // refuses the release; the console shows why
			}
			return nil
		},
	})
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("serving on http://%s\n", listener.Addr())
	c.SetStatus("address", listener.Addr().String())
	server := &http.Server{Handler: greeter(current), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func greeter(current *client.Value[settings]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		now := current.Get() // once per request, so that it sees one release
		if _, err := io.Copy(io.Discard, http.MaxBytesReader(w, r.Body, now.MaxBody)); err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, now.Greeting)
	}
}

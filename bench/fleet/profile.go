package main

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

func profilePath(name string) string {
	if *profiles == "" {
		return ""
	}
	return filepath.Join(*profiles, name+".pprof")
}

// profileCenter takes a center's CPU profile of the next two seconds, if profiles are wanted and s
// is the product. The function returned waits for it, and adds one of the heap.
func profileCenter(s system, name string) (finish func() error) {
	a, ok := s.(*app)
	if !ok || a.profiles == "" {
		return func() error { return nil }
	}
	done := make(chan error, 1)
	go func() { done <- a.saveProfile("profile?seconds=2", "center-"+name) }()
	return func() error { return errors.Join(<-done, a.saveProfile("heap?gc=1", "heap-"+name)) }
}

func (c *center) saveProfile(kind, name string) error {
	response, err := http.Get("http://" + c.profiles + "/debug/pprof/" + kind)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(profilePath(name), data, 0o600)
}

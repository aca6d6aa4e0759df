package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
)

// joinSection times a fleet that the center has never seen, from its start until every server has its file.
func joinSection(ctx context.Context) error {
	return inLab(func(l *lab) error {
		names := slices.DeleteFunc(slices.Clone(*systems), func(name string) bool {
			return !slices.Contains([]string{"real", "embedded", "zookeeper"}, name)
		})
		running, measured := map[string]system{}, samples{}
		for _, name := range names {
			if s, err := contenderNamed(name).start(ctx, l, rows[0]); err == nil {
				running[name] = s
			} else if !errors.Is(err, errMissing) {
				return err
			}
		}
		for round := range *rounds {
			for i := range names {
				name := names[(i+round)%len(names)]
				if s := running[name]; s != nil {
					took, err := join(ctx, l, s, fmt.Sprintf("%s-join-%d", name, round+1))
					if err != nil {
						return fmt.Errorf("%s: %w", name, err)
					}
					log.Printf("%v: %s, join: %.0f ms", rows[0], name, took)
					measured.add(name, "join", took)
				}
			}
		}
		var lines [][]string
		for _, name := range names {
			lines = append(lines, []string{contenderNamed(name).title, beside(measured.median(name, "join"), measured.median("zookeeper", "join"))})
		}
		printTable("New servers starting at once (× bare ZooKeeper)", []string{"", rows[0].String()}, lines)
		return nil
	})
}

func join(ctx context.Context, l *lab, s system, name string) (ms float64, err error) {
	if known, ok := s.(*app); ok {
		if s, err = known.newApp(ctx, known.row); err != nil {
			return 0, err
		}
	}
	if err := publish(ctx, s, firstVersion); err != nil {
		return 0, err
	}
	spec := s.clients()
	f, err := l.startFleet(ctx, spec)
	if err != nil {
		return 0, err
	}
	defer f.stop(os.Kill)
	l.awaitQuiet()
	profiled := profileCenter(s, name)
	took, err := f.connect(spec.Servers, profilePath(name))
	if err != nil {
		return 0, err
	}
	return milliseconds(took), errors.Join(profiled(), f.tell(order{Do: "disconnect"}))
}

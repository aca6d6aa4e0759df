package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"
)

// The measures of the release section. All but memory are in milliseconds.
const (
	planned   = "planned"
	first     = "first"
	console   = "console"
	unplanned = "unplanned"
	plain     = "plain"
	resident  = "VmRSS"
	peak      = "VmHWM"
)

// A runner is a system with its clients connected.
type runner struct {
	system
	name    string
	fleet   *fleet
	version int
}

// releases collects one row's samples.
type releases struct {
	row
	samples
}

func releaseSection(ctx context.Context) error {
	var all []releases
	for _, r := range rows {
		measured := releases{r, samples{}}
		if err := inLab(func(l *lab) error { return measured.measure(ctx, l) }); err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		all = append(all, measured)
	}
	printReleases(all)
	return nil
}

func (m releases) measure(ctx context.Context, l *lab) error {
	var runners []*runner
	for _, name := range *systems {
		log.Printf("%v: starting %s", m.row, name)
		r, err := m.startRunner(ctx, l, name)
		if errors.Is(err, errMissing) {
			log.Printf("skipping %s: %v", name, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		runners = append(runners, r)
	}
	for round := range *rounds {
		for i := range runners {
			if err := m.round(ctx, l, runners[(i+round)%len(runners)], planned); err != nil {
				return err
			}
		}
	}
	for _, r := range runners {
		if a, ok := r.system.(*app); ok {
			m.add(r.name, resident, a.megabytes(resident))
			m.add(r.name, peak, a.megabytes(peak))
			if err := m.sideRounds(ctx, l, r, a); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m releases) startRunner(ctx context.Context, l *lab, name string) (*runner, error) {
	s, err := contenderNamed(name).start(ctx, l, m.row)
	if err != nil {
		return nil, err
	}
	if err := publish(ctx, s, firstVersion); err != nil {
		return nil, err
	}
	r := &runner{system: s, name: name, version: firstVersion}
	if r.fleet, err = l.startFleet(ctx, s.clients()); err != nil {
		return nil, err
	}
	if _, err := r.fleet.connect(gentle, ""); err != nil {
		return nil, err
	}
	return r, awaitReports(ctx, s)
}

// awaitReports returns at once for a peer, whose clients report nothing.
func awaitReports(ctx context.Context, s system) error {
	if a, ok := s.(*app); ok {
		return a.awaitReports(ctx)
	}
	return nil
}

func (m releases) sideRounds(ctx context.Context, l *lab, r *runner, a *app) error {
	for _, measure := range []string{unplanned, plain} {
		for i := range *sideRounds {
			if a.unplanned = measure == unplanned; measure == plain && i == 0 {
				if err := m.turnPlain(ctx, l, a); err != nil {
					return err
				}
			}
			if err := m.round(ctx, l, r, measure); err != nil {
				return err
			}
		}
	}
	return nil
}

// turnPlain lets the rewriting of every server's node pass, so that no round pays for it.
func (m releases) turnPlain(ctx context.Context, l *lab, a *app) error {
	if err := a.setDelivery(ctx, "plain"); err != nil {
		return err
	}
	l.awaitQuiet()
	return a.awaitReports(ctx)
}

func (m releases) round(ctx context.Context, l *lab, r *runner, measure string) error {
	r.version++
	took, err := r.release(ctx, l, fmt.Sprintf("%s-%dx%d-%s-%d", r.name, m.Servers, m.KB, measure, r.version))
	if err != nil {
		return fmt.Errorf("%s, %s: %w", r.name, measure, err)
	}
	log.Printf("%v: %s, %s: %.0f to %.0f ms", m.row, r.name, measure, milliseconds(took.first), milliseconds(took.last))
	if m.add(r.name, measure, milliseconds(took.last)); measure == planned {
		m.add(r.name, first, milliseconds(took.first))
		m.add(r.name, console, milliseconds(took.known))
	}
	return nil
}

// timing runs from a release's request to the first and the last callback, and until the reports are in.
type timing struct{ first, last, known time.Duration }

func (r *runner) release(ctx context.Context, l *lab, name string) (timing, error) {
	release, err := r.prepare(ctx, r.version)
	if err != nil {
		return timing{}, err
	}
	l.awaitQuiet()
	profiled := profileCenter(r.system, name)
	if err := r.fleet.tell(order{Do: "expect", Version: r.version, Profile: profilePath(name)}); err != nil {
		return timing{}, err
	}
	start := time.Now()
	if err := release(); err != nil {
		return timing{}, err
	}
	last, err := r.fleet.ask(order{Do: "await"})
	if err == nil {
		err = awaitReports(ctx, r.system)
	}
	if err != nil {
		return timing{}, err
	}
	known := time.Since(start)
	earliest, err := r.fleet.ask(order{Do: "first"})
	return timing{earliest.Sub(start), last.Sub(start), known}, errors.Join(err, r.fleet.tell(order{Do: "check"}), profiled())
}

func printReleases(all []releases) {
	header := []string{""}
	for _, m := range all {
		header = append(header, m.String())
	}
	line := func(title string, cell func(releases) string) []string {
		cells := []string{title}
		for _, m := range all {
			cells = append(cells, cell(m))
		}
		return cells
	}
	timeLine := func(title, name, measure string) []string {
		return line(title, func(m releases) string { return beside(m.median(name, measure), m.median("floor", planned)) })
	}
	var main, more, memory [][]string
	for _, name := range *systems {
		title := contenderNamed(name).title
		if main = append(main, timeLine(title, name, planned)); name != "real" && name != "embedded" {
			continue
		}
		more = append(more, timeLine(title+": to the first server", name, first), timeLine(title+": until the console knows", name, console))
		if *sideRounds > 0 {
			more = append(more, timeLine(title+": unplanned", name, unplanned), timeLine(title+": plain delivery", name, plain))
		}
		memory = append(memory, line(title, func(m releases) string {
			return fmt.Sprintf("%s (peak %s)", figure(m.median(name, resident), "MB"), figure(m.median(name, peak), "MB"))
		}))
	}
	printTable("Release to the last server (× the floor)", header, main)
	printTable("Other releases (× the floor)", header, more)
	printTable("The center's resident memory", header, memory)
}
